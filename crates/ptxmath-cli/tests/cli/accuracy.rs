use crate::{assert_error, json, output, ptxmath};

#[test]
fn the_worst_input_has_that_error_when_evaluated() {
    let report = json("accuracy ex2.approx.f32 --range -1.01..-1", 0);
    assert_eq!((&report["inputs"], &report["exhaustive"]), (&83887.into(), &true.into()));
    let input = report["ulp"]["input"]["bits"].as_str().unwrap();
    let again = &json(&format!("eval ex2.approx.f32 {input}"), 0)[0];
    assert_eq!(again["results"][0], report["ulp"]["result"]);
    assert_eq!(again["ulps"][0].as_f64().map(f64::abs), report["ulp"]["error"].as_f64());
}

#[test]
fn a_range_may_be_open_or_in_pi() {
    let range =
        |text| json(&format!("accuracy tanh.approx.f16 --range {text}"), 0)["range"].clone();
    assert_eq!(range("-pi..2pi"), serde_json::json!(["-3.141", "6.281"]));
    assert_eq!(range("1.."), serde_json::json!(["1.0", "inf"]));
    assert_eq!(range("..=1e9"), serde_json::json!(["-inf", "65504.0"]));
}

#[test]
fn the_heading_says_what_was_swept() {
    let report = |line: &str| output(&mut ptxmath(&format!("accuracy {line}")), 0);
    assert!(report("ex2.approx.f16 --range 1..1").contains(": the one input from 1.0"));
    assert!(report("ex2.approx.f16x2 --range 1..2").contains("all 1025 inputs of the low half"));
    assert_eq!(json("accuracy ex2.approx.f16x2 --range 1..2", 0)["low_half_only"], true);
}

#[test]
fn plots_any_range() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("plot.svg");
    for line in [
        "ex2.approx.f16",
        "ex2.approx.f16 --range 1..1",
        "ex2.approx.ftz.bf16 --range -140..-130",
        "rcp.rn.f64 --range 1.7e308..",
    ] {
        output(ptxmath(&format!("accuracy {line} --plot")).arg(&path), 0);
        assert!(std::fs::read_to_string(&path).unwrap().trim_end().ends_with("</svg>"), "{line}");
    }
}

#[test]
fn mistakes_are_refused_before_the_sweep() {
    assert_error("accuracy add.f32", "add.f32 cannot be swept");
    assert_error("accuracy ex2.approx.f32 --range 2..1", "no input lies in 2.0..1.0");
    assert_error("accuracy ex2.approx.f32 --range 1-2", "`1-2` is not LO..HI");
    assert_error("accuracy ex2.approx.f16 --range 0...2", "three dots");
    assert_error("accuracy ex2.approx.f32 --numerator 2", "is for divisions");
    assert_error(
        "accuracy ex2.approx.f32 --plot missing/plot.svg",
        "cannot write missing/plot.svg",
    );
    assert_error("accuracy ex2.approx.f32 --plot plot.png", "SVG");
}

/// The sweeps take a quarter of an hour, so this only evaluates each row's input again.
#[test]
fn the_manuals_inputs_have_the_errors_that_it_states() {
    let manual = std::fs::read_to_string(crate::root().join("docs/accuracy.md")).unwrap();
    let rows: Vec<&str> = manual.lines().filter(|line| line.starts_with("| `")).collect();
    assert!(rows.len() > 20);
    for row in rows {
        let cells: Vec<&str> = row.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect();
        let [_, sweep, kind, figure, input, ..] = cells[..] else { panic!("{row}") };
        let instruction = sweep.split(" --range").next().unwrap();
        let report =
            output(&mut ptxmath(&format!("accuracy {instruction} --range {input}..{input}")), 0);
        assert!(
            report.lines().any(|line| line.contains(kind) && line.contains(figure)),
            "{row}\n{report}"
        );
    }
}
