use ptxmath_arch::{ArchId, ArchList, Caveat, CudaVersion, Dialect, Keyword, Problem, WriteError};

use crate::{arch, device};

fn list(text: &str) -> ArchList {
    text.parse().unwrap()
}

fn codes(list: &ArchList) -> String {
    let codes = list.targets().flat_map(|target| target.codes());
    codes.map(|code| code.to_string()).collect::<Vec<_>>().join(" ")
}

#[test]
fn every_tools_spelling_names_the_same_architecture() {
    let spellings: [(&str, &[&str]); 6] = [
        ("sm_90", &["compute_90", "lto_90", "90", "9", "9.0", "sm90", "cuda:90", "900", "Hopper"]),
        ("sm_90a", &["SM_90A", " 9.0a\r\n", "90a-real", "9.0a+PTX", "-arch=sm_90a", "\"90a\""]),
        (
            "sm_89",
            &["\u{feff}compute_cap\r\n8.9\r\n8.9\r\n", "ada", "Ada Lovelace", "890", "(8, 9)"],
        ),
        ("sm_100", &["10", "10.0", "100", "1000"]),
        ("sm_120f", &["12.0f", "120f-virtual", "compute_120f"]),
        ("sm_12", &["sm_12", "compute_12"]),
    ];
    for (name, spellings) in spellings {
        for spelling in spellings {
            assert_eq!(arch(spelling).to_string(), name, "{spelling:?}");
        }
    }
    assert_eq!(device("sm_90a"), device("9.0"));
    assert_eq!(format!("{:>7}|{:<5}|", arch("90a"), device("8")), " sm_90a|8.0  |");
}

#[test]
fn lists_keep_real_and_virtual_apart() {
    for (text, expected) in [
        ("75;90a-real;121-virtual", "sm_75 compute_75 sm_90a compute_121"),
        ("8.6 9.0a;12.0+PTX", "sm_86 sm_90a sm_120 compute_120"),
        ("TORCH_CUDA_ARCH_LIST=\"8; 12.0 +ptx;\"", "sm_80 sm_120 compute_120"),
        ("Ampere,Ampere+Tegra", "sm_80 sm_86 compute_86 sm_87"),
        ("[(8, 0), (12,1)]", "sm_80 sm_121"),
        ("['sm_80', 'compute_90']", "sm_80 compute_90"),
        ("-gencode arch=compute_90,code=[sm_90,compute_90]", "sm_90 compute_90"),
        ("-gencode=arch=compute_80,code=\\\"sm_86,lto_80\\\" sm_50", "sm_86 lto_80 sm_50"),
        ("--gpu-architecture compute_80 --gpu-code sm_80,sm_89", "sm_80 sm_89"),
        // These are what `nvcc --dryrun` 13.0 builds.
        ("code=sm_90,arch=compute_90", "sm_90"),
        ("arch=compute_100f,code=sm_103", "sm_103f"),
        ("-arch=sm_90", "sm_90 compute_90"),
        ("-arch sm_100f", "sm_100f compute_100f compute_100"),
        ("-arch=compute_90a", "compute_90a compute_90"),
    ] {
        assert_eq!(codes(&list(text)), expected, "{text}");
    }
}

#[test]
fn lists_are_written_in_each_dialect() {
    let list = list("75;90a-real;121-virtual;sm_75");
    assert_eq!(list.write(Dialect::CMake).unwrap(), "75;90a-real;121-virtual");
    assert_eq!(list.write(Dialect::Torch).unwrap(), "7.5+PTX;9.0a;12.1+PTX");
    assert_eq!(
        list.write(Dialect::Nvcc).unwrap(),
        "-gencode arch=compute_75,code=sm_75 -gencode arch=compute_75,code=compute_75 \
         -gencode arch=compute_90a,code=sm_90a -gencode arch=compute_121,code=compute_121"
    );
    let mixed = "-gencode arch=compute_80,code=sm_86";
    assert_eq!(self::list(mixed).write(Dialect::Nvcc).unwrap(), mixed);
}

#[test]
fn what_a_dialect_cannot_say_is_refused() {
    assert_eq!(list("lto_90").write(Dialect::CMake), Err(WriteError::Lto(arch("90"))));
    assert_eq!(list("sm_12").write(Dialect::CMake), Err(WriteError::NeedsPrefix(arch("sm_12"))));
    assert_eq!(list("native").write(Dialect::Torch), Err(WriteError::Unresolved(Keyword::Native)));
    assert_eq!(list("NATIVE").write(Dialect::Nvcc).unwrap(), "-arch=native");
    for dialect in [Dialect::Nvcc, Dialect::CMake, Dialect::Torch] {
        let clash = Err(WriteError::FamilyClash(device("10.0")));
        assert_eq!(list("100-real;100f-real").write(dialect), clash);
    }
}

#[test]
fn what_changes_on_the_way_to_a_tool_is_told() {
    let list = list("9.0a 100f 8.8 compute_120");
    let unknown = ["100f", "88"].map(|id| Caveat::UnknownToTorch(arch(id)));
    let expected = [&unknown[..], &[Caveat::AlsoBuildsCubin(arch("120"))]].concat();
    assert_eq!(list.caveats(Dialect::Torch), expected);
    assert_eq!(list.caveats(Dialect::CMake), []);
}

#[test]
fn all_major_resolves_as_in_nvcc_13() {
    let toolkit = CudaVersion::new(13, 0);
    let resolved = list("-arch=all-major").resolve(|_| Ok::<_, ()>(toolkit.all_major().collect()));
    assert_eq!(codes(&resolved.unwrap()), "sm_75 sm_80 sm_90 sm_100 sm_110 sm_120 compute_120");
}

#[test]
fn errors_point_at_the_item() {
    for (text, item, problem) in [
        ("75;80a;90", "80a", Problem::SpecificTooOld),
        ("8.0a", "8.0a", Problem::SpecificTooOld),
        ("é sm_90f", "é", Problem::Unrecognized),
        ("sm_90f", "sm_90f", Problem::FamilyTooOld),
        ("8.6 8.10", "8.10", Problem::OutOfRange),
        ("sm_99999999999", "sm_99999999999", Problem::OutOfRange),
        ("7.5 8,6+PTX", "8,6", Problem::DecimalComma),
        ("-gencode arch=compute_90", "arch", Problem::IncompleteOption),
        ("arch=compute_90,code=sm_100f", "sm_100f", Problem::ForeignArch(arch("100f"))),
        ("arch=compute_80,code=compute_90", "compute_90", Problem::OtherPtx(arch("80"))),
        ("arch=sm_90,code=sm_90", "sm_90", Problem::NotVirtual(arch("90"))),
        ("8.0 90.0", "90.0", Problem::MisplacedPoint(device("9.0"))),
        ("120.0a", "120.0a", Problem::MisplacedPoint(device("12.0"))),
        ("75 (9, 10)", "(9, 10)", Problem::OutOfRange),
        ("-90", "-90", Problem::Unrecognized),
        (" ; ", " ; ", Problem::Empty),
    ] {
        let error = text.parse::<ArchList>().unwrap_err();
        assert_eq!((&text[error.span()], error.problem()), (item, problem), "{text}");
    }
    assert_eq!(
        "arch=compute_90,code=sm_80".parse::<ArchList>().unwrap_err().to_string(),
        "`sm_80`: cannot be built from its `arch`: sm_90 needs compute capability 9.0 or later"
    );
}

#[test]
fn one_architecture_is_not_picked_from_several() {
    let problem = |text: &str| text.parse::<ArchId>().unwrap_err().problem();
    assert_eq!(problem("Ampere"), Problem::Several(arch("80"), arch("86")));
    assert_eq!(problem("90 90a"), Problem::Several(arch("90"), arch("90a")));
    assert_eq!(problem("native"), Problem::Unresolved);
}

#[test]
fn serde_stores_the_text() {
    assert_eq!(serde_json::to_string(&(arch("90a"), device("89"))).unwrap(), r#"["sm_90a","8.9"]"#);
    assert_eq!(serde_json::from_str::<ArchId>(r#""9.0a""#).unwrap(), arch("90a"));
    assert!(serde_json::from_str::<ArchId>(r#""sm_80a""#).is_err());
}
