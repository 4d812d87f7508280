//! `ptxmath accuracy`: an instruction's worst errors over every input.

mod plot;

use std::io::Write;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use ptxmath::Type;
use ptxmath_validate::accuracy::{Bin, Extent, Sweep};
use serde::Serialize;

use crate::files::Pending;
use crate::instruction::Choice;
use crate::output::Stdout;
use crate::value::Shown;
use crate::{Answer, output, progress, value};

/// Try every input of an instruction, and give its worst ulp, relative and absolute error.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ptxmath accuracy tanh.approx.f16
  ptxmath accuracy lg2.approx.f32 --range 0.5..2 --plot lg2.svg
  ptxmath accuracy sin.approx.f32 --range -2pi..2pi --arch sm_61
  ptxmath accuracy div.full.f32 --numerator 4.6875 --range 1..2")]
pub(crate) struct Args {
    #[command(flatten)]
    choice: Choice,
    /// Only inputs from LO to HI, both included. Either may be left out, or be a multiple of pi.
    #[arg(long, value_name = "LO..HI")]
    range: Option<String>,
    /// For a division, which is swept over its divisor [default: 1].
    #[arg(long, value_name = "VALUE")]
    numerator: Option<String>,
    /// Draw the errors over the range.
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Print an object.
    #[arg(long)]
    json: bool,
}

/// The three errors: JSON's key, the name for people, and where a bin keeps it.
type Kind = (&'static str, &'static str, fn(&Bin) -> Option<Extent>);
const KINDS: [Kind; 3] = [
    ("ulp", "error in ulps", |bin| bin.ulps),
    ("relative", "relative error", |bin| bin.relative),
    ("absolute", "absolute error", |bin| bin.absolute),
];

#[derive(Serialize)]
struct ReportJson {
    instruction: String,
    arch: ptxmath::ArchId,
    numerator: Option<String>,
    range: [String; 2],
    exhaustive: bool,
    low_half_only: bool,
    inputs: u64,
    measured: u64,
    wrong_kind: u64,
    ulp: Option<WorstJson>,
    relative: Option<WorstJson>,
    absolute: Option<WorstJson>,
}

#[derive(Serialize)]
struct WorstJson {
    error: f64,
    input: Shown,
    result: Shown,
    exact: f64,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Answer> {
    let (instruction, _) = args.choice.resolve()?;
    let arch = args.choice.arch;
    let mut sweep = Sweep::new(instruction, arch)?;
    let (input_type, result_type) =
        (lane(instruction.operands()[0]), lane(instruction.results()[0]));
    if let Some(range) = &args.range {
        sweep = sweep.within(parse_range(range, input_type).context("bad --range")?)?;
    }
    if let Some(numerator) = &args.numerator {
        ensure!(
            sweep.numerator().is_some(),
            "--numerator is for divisions, and {instruction} is none"
        );
        sweep = sweep.with_numerator(value::parse(numerator, input_type)?);
    }
    // Tried first, so that a bad path does not cost the sweep, and not kept, so that Ctrl-C leaves
    // no file behind.
    let open = |path: &PathBuf| {
        let is_svg = path.extension().is_none_or(|extension| extension.eq_ignore_ascii_case("svg"));
        ensure!(is_svg, "the plot is an SVG image, so {} needs another name", path.display());
        Pending::new(path)
    };
    args.plot.as_ref().map(open).transpose()?;

    let progress = progress::bar("sweeping", sweep.input_count());
    let report = sweep.run(|done| progress.inc(done))?;
    progress.finish_and_clear();

    let numerator = sweep.numerator().map(|bits| value::format(bits, input_type));
    let with = numerator.as_ref().map(|text| format!(", numerator {text}")).unwrap_or_default();
    let title = format!("{instruction} on {arch}{with}");
    if let Some(path) = &args.plot {
        open(path)?.finish(plot::svg(&title, &report)?.as_bytes())?;
    }

    let total = &report.total;
    let [low, high] = [total.start, total.end].map(|end| format_exact(end, input_type));
    let low_half_only = input_type != instruction.operands()[0];
    if args.json {
        let worst = |extent: Option<Extent>| {
            extent.map(|Extent { worst, .. }| WorstJson {
                error: worst.error,
                input: Shown::new(worst.input, input_type),
                result: Shown::new(worst.result, result_type),
                exact: worst.exact,
            })
        };
        output::json(&ReportJson {
            instruction: instruction.to_string(),
            arch,
            numerator,
            range: [low, high],
            exhaustive: report.exhaustive,
            low_half_only,
            inputs: total.inputs,
            measured: total.measured,
            wrong_kind: total.wrong_kind,
            ulp: worst(total.ulps),
            relative: worst(total.relative),
            absolute: worst(total.absolute),
        })?;
        return Ok(Answer::Yes);
    }

    let inputs = match total.inputs {
        1 => "the one input".to_owned(),
        count if report.exhaustive => format!("all {count} inputs"),
        count => format!("a sample of {count} inputs"),
    };
    let half = if low_half_only { " of the low half" } else { "" };
    writeln!(Stdout, "{title}: {inputs}{half} from {low} to {high}")?;
    let rows = KINDS.map(|(key, name, extent)| {
        let mut row = vec![format!("worst {name}")];
        let Some(Extent { worst, .. }) = extent(total) else {
            return [row, vec!["none".into()]].concat();
        };
        let both = |bits, ty| format!("{} ({})", value::format(bits, ty), value::hex(bits, ty));
        row.push(match worst.error {
            0.0 => "0".to_owned(),
            error if key == "ulp" && error < 1e6 => format!("{error:.3}"),
            error => format!("{error:.3e} = 2^{:.3}", error.log2()),
        });
        row.push(format!("at {}", both(worst.input, input_type)));
        row.push(format!("giving {}", both(worst.result, result_type)));
        row
    });
    output::table("  ", &rows)?;
    let special = total.inputs - total.measured - total.wrong_kind;
    for (count, what) in [
        (special, "left out, as the result is rightly infinite, NaN or flushed to zero"),
        (
            total.wrong_kind,
            "WRONG IN KIND, as only one of the result and the exact value is a finite number",
        ),
    ] {
        if count > 0 {
            writeln!(Stdout, "  {count} {what}")?;
        }
    }
    Ok(Answer::Yes)
}

/// A pair is swept in its low lane.
fn lane(ty: Type) -> Type {
    match ty {
        Type::F16x2 => Type::F16,
        Type::Bf16x2 => Type::Bf16,
        scalar => scalar,
    }
}

/// Formats a value that `ty` holds exactly.
fn format_exact(number: f64, ty: Type) -> String {
    let text = format!("{number:?}");
    value::parse(&text, ty).map_or(text, |bits| value::format(bits, ty))
}

fn parse_range(text: &str, ty: Type) -> anyhow::Result<RangeInclusive<f64>> {
    ensure!(
        !text.contains("..."),
        "`{}` has three dots; write LO..HI with two, and 0.5 for .5",
        text.trim()
    );
    let (low, high) =
        text.split_once("..").with_context(|| format!("`{}` is not LO..HI", text.trim()))?;
    let low = parse_end(low, ty)?.unwrap_or(f64::NEG_INFINITY);
    let high = parse_end(high.trim_start_matches('='), ty)?.unwrap_or(f64::INFINITY);
    Ok(low..=high)
}

fn parse_end(text: &str, ty: Type) -> anyhow::Result<Option<f64>> {
    let text = text.trim().to_lowercase();
    let number = |text, ty| value::parse(text, ty).map(|bits| value::to_f64(bits, ty));
    match text
        .strip_suffix("pi")
        .or(text.strip_suffix('π'))
        .map(|factor| factor.trim_end_matches('*'))
    {
        Some("" | "+") => Ok(Some(std::f64::consts::PI)),
        Some("-") => Ok(Some(-std::f64::consts::PI)),
        Some(factor) => Ok(number(factor, Type::F64)?.map(|factor| factor * std::f64::consts::PI)),
        None if text.is_empty() => Ok(None),
        // An end may lie beyond the type's largest value.
        None => number(&text, ty).or_else(|error| text.parse().map(Some).map_err(|_| error)),
    }
}
