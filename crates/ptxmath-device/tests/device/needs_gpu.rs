use std::time::Duration;

use ptxmath_arch::ArchId;
use ptxmath_device::{Arg, Device, Error, Launch, devices};

const HEADER: &str = ".version 7.0\n.target sm_50\n.address_size 64\n";

/// Each thread stores `pair.0 * its linear index + pair.1`, by way of the end of shared memory.
const AFFINE: &str = "
.extern .shared .align 4 .b8 scratch[];
.visible .entry affine(.param .u64 out, .param .u16 unused, .param .align 4 .b8 pair[8]) {
    .reg .b32 %r<12>; .reg .b64 %rd<4>;
    mov.u32 %r0, %ctaid.z; mov.u32 %r1, %nctaid.y; mov.u32 %r2, %ctaid.y;
    mad.lo.u32 %r3, %r0, %r1, %r2;
    mov.u32 %r1, %ntid.y; mov.u32 %r2, %tid.y;
    mad.lo.u32 %r3, %r3, %r1, %r2;
    ld.param.u32 %r4, [pair]; ld.param.u32 %r5, [pair+4];
    mad.lo.u32 %r6, %r3, %r4, %r5;
    mov.u32 %r7, scratch; mov.u32 %r8, %dynamic_smem_size; add.u32 %r7, %r7, %r8;
    mad.lo.s32 %r7, %r2, -4, %r7;
    st.volatile.shared.u32 [%r7+-4], %r6; ld.volatile.shared.u32 %r9, [%r7+-4];
    ld.param.u64 %rd0, [out]; mad.wide.u32 %rd1, %r3, 4, %rd0;
    st.global.u32 [%rd1], %r9;
    ret;
}";

const CALLER: &str = "
.extern .func (.param .b32 y) twice(.param .b32 x);
.visible .entry caller(.param .u64 data) {
    .reg .b32 %r; .reg .b64 %rd;
    ld.param.u64 %rd, [data]; ld.global.u32 %r, [%rd];
    { .param .b32 x; .param .b32 y; st.param.b32 [x], %r; call (y), twice, (x); ld.param.b32 %r, [y]; }
    st.global.u32 [%rd], %r;
    ret;
}";

const CALLEE: &str = "
.visible .func (.param .b32 y) twice(.param .b32 x) {
    .reg .b32 %r;
    ld.param.b32 %r, [x]; add.u32 %r, %r, %r; st.param.b32 [y], %r;
    ret;
}";

fn ptx(body: &str) -> String {
    format!("{HEADER}{body}")
}

fn run_affine(device: &Device, scale: u32) -> Duration {
    let kernel = device.load_ptx(&ptx(AFFINE)).unwrap().kernel("affine").unwrap();
    let out = device.zeroed(24 * 4).unwrap();
    let most_shared = device.info().limits.max_shared_memory_per_block_optin;
    let launch = Launch::new([1, 2, 3], [1, 4, 1]).with_shared_bytes(most_shared);
    let pair = [scale, 7];
    let arguments = [Arg::buffer(&out), Arg::bytes(&[0, 0]), Arg::value(&pair)];
    let elapsed = device.time(|| kernel.launch(launch, &arguments)).unwrap();
    let expected: Vec<u32> = (0..24).map(|index| scale * index + 7).collect();
    assert_eq!(out.download::<u32>().unwrap(), expected);
    elapsed
}

#[test]
#[ignore = "needs a GPU"]
fn static_limits_equal_the_drivers() {
    for info in devices().unwrap() {
        assert_eq!(info.compute_capability.limits(), Some(info.limits), "{}", info.name);
        assert_eq!(info.uuid.len(), 40);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_bad_index_says_how_many_there_are() {
    let count = devices().unwrap().len();
    assert_eq!(Device::open(count).unwrap_err(), Error::BadIndex { index: count, count });
}

#[test]
#[ignore = "needs a GPU"]
fn launches_from_several_threads() {
    let device = &Device::open(0).unwrap();
    std::thread::scope(|scope| {
        for scale in 1..5 {
            scope.spawn(move || assert!(run_affine(device, scale) > Duration::ZERO));
        }
    });
}

#[test]
#[ignore = "needs a GPU with clusters"]
fn launch_attributes_reach_the_kernel() {
    let ptx = ".version 7.8\n.target sm_90\n.address_size 64
        .entry k(.param .u64 out) {
            .reg .b32 %r; .reg .b64 %rd;
            ld.param.u64 %rd, [out]; mov.u32 %r, %cluster_nctaid.y; st.global.u32 [%rd], %r;
        }";
    let device = Device::open(0).unwrap();
    let kernel = device.load_ptx(ptx).unwrap().kernel("k").unwrap();
    let out = device.zeroed(4).unwrap();
    let mut launch = Launch::new([1, 4, 1], [1, 1, 1]).with_cluster([1, 2, 1]);
    launch.is_cooperative = true;
    kernel.launch(launch, &[Arg::buffer(&out)]).unwrap();
    assert_eq!(out.download::<u32>().unwrap(), [2]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_knows_its_virtual_and_real_architecture() {
    let device = Device::open(0).unwrap();
    let kernel = device.load_ptx(&ptx(AFFINE)).unwrap().kernel("affine").unwrap();
    assert_eq!(kernel.virtual_arch(), Ok(ArchId::plain(50)));
    assert_eq!(kernel.real_arch(), Ok(device.info().compute_capability.to_arch_id()));
}

#[test]
#[ignore = "needs a GPU"]
fn the_driver_takes_exactly_the_accepted_targets() {
    let device = Device::open(0).unwrap();
    let version = device.info().newest_ptx_version().unwrap();
    for arch in ArchId::known().filter(|arch| arch.number() >= 20) {
        let ptx =
            format!(".version {version}\n.target {arch}\n.address_size 64\n.entry k() {{ ret; }}");
        let accepted = device.info().accepted_arch_ids().any(|other| other == arch);
        assert_eq!(device.load_ptx(&ptx).is_ok(), accepted, "{arch}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn wrong_names_and_arguments_are_refused() {
    let device = Device::open(0).unwrap();
    let module = device.load_ptx(&ptx(AFFINE)).unwrap();
    assert_eq!(module.kernel("afine").unwrap_err(), Error::NoKernel("afine".into()));
    let kernel = module.kernel("affine").unwrap();
    let refusal = |arguments| kernel.launch(Launch::linear(1, 1), arguments).unwrap_err();
    assert_eq!(refusal(&[]).to_string(), "kernel `affine` takes 3 arguments, not 0");
    assert_eq!(
        refusal(&[Arg::value(&0u64); 3]).to_string(),
        "parameter 1 of kernel `affine` has 2 bytes, not 8"
    );
}

#[test]
#[ignore = "needs a GPU"]
fn a_jit_failure_carries_the_log() {
    let error = Device::open(0).unwrap().load_ptx(&ptx(".entry k() { frobnicate.f32; }"));
    let Err(Error::Jit { log, .. }) = error else { panic!("{error:?}") };
    assert!(log.contains("line 4"), "{log}");
}

#[test]
#[ignore = "needs a GPU"]
fn links_two_modules_and_loads_the_cubin() {
    let device = Device::open(0).unwrap();
    let unresolved = device.link(&[&ptx(CALLER)]).unwrap_err().to_string();
    assert!(unresolved.contains("twice"), "{unresolved}");

    let cubin = device.link(&[&ptx(CALLER), &ptx(CALLEE)]).unwrap();
    let data = device.upload(&[21u32]).unwrap();
    let kernel = device.load_cubin(&cubin).unwrap().kernel("caller").unwrap();
    kernel.launch(Launch::linear(1, 1), &[Arg::buffer(&data)]).unwrap();
    assert_eq!(data.download::<u32>().unwrap(), [42]);
}

#[test]
#[ignore = "needs a GPU"]
fn copies_stay_inside_the_buffer() {
    let device = Device::open(0).unwrap();
    let buffer = device.upload(&[1u16, 2, 3]).unwrap();
    assert_eq!(buffer.write(&[0u64]), Err(Error::CopySize { host: 8, device: 6 }));
    assert_eq!(buffer.download::<u32>(), Err(Error::CopySize { host: 8, device: 6 }));
    buffer.write(&[9u16]).unwrap();
    assert_eq!(buffer.download::<u16>().unwrap(), [9, 2, 3]);
    buffer.zero().unwrap();
    assert_eq!(buffer.download::<u16>().unwrap(), [0; 3]);
    assert_eq!(device.zeroed(0).unwrap().download::<u8>().unwrap(), []);
    assert_eq!(device.upload::<f32>(&[]).unwrap().len(), 0);
}

#[test]
#[ignore = "needs a GPU"]
fn the_driver_picks_the_image_that_was_predicted() {
    let fatbin = include_bytes!("../../../ptxmath-image/tests/image/data/cuda13.fatbin");
    let device = Device::open(0).unwrap();
    let codes = ptxmath_image::inspect(fatbin).unwrap().into_iter().map(|image| image.code);
    // In this fatbin, sm_86 is built from compute_80 and every other image from its own number.
    let predicted = device.info().compute_capability.select_image(codes).map(|code| code.arch());
    let expected = predicted.map(|arch| if arch.number() == 86 { 80 } else { arch.number() });
    let kernel = device.load_cubin(fatbin).and_then(|module| module.kernel("k"));
    assert_eq!(kernel.ok().map(|kernel| kernel.virtual_arch().unwrap().number()), expected);
    assert!(matches!(device.load_cubin(&fatbin[..999]), Err(Error::BadImage(_))));
}
