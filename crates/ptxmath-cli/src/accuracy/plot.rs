//! Draws a sweep's three errors over its range.

use plotters::coord::Shift;
use plotters::prelude::*;
use ptxmath_validate::accuracy::{Bin, Extent, Report};

use super::KINDS;

const SIZE: (u32, u32) = (860, 620);
const INK: RGBColor = RGBColor(0x1f, 0x5f, 0xa8);
const GRID: RGBColor = RGBColor(0xe3, 0xe3, 0xe3);
/// The height of a logarithmic panel, below which errors are drawn at its floor.
const MOST_BINADES: f64 = 40.0;
const FONT: &str = "sans-serif";

pub(super) fn svg(title: &str, report: &Report) -> anyhow::Result<String> {
    // Inputs at either end that have no error, such as a root's negative ones, would be blank.
    let has_error = |bin: &Bin| bin.measured > 0;
    let first = report.bins.iter().position(has_error).unwrap_or(0);
    let last = report.bins.iter().rposition(has_error).unwrap_or(report.bins.len() - 1);
    let axis = Axis { bins: &report.bins[first..=last], linear: report.linear };

    let mut svg = String::new();
    {
        let root = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        root.fill(&WHITE)?;
        let panels = root.titled(title, (FONT, 22))?.split_evenly((KINDS.len(), 1));
        for (index, (panel, (_, name, extent))) in panels.iter().zip(KINDS).enumerate() {
            draw_panel(panel, &axis, name, extent, index + 1 == KINDS.len())?;
        }
        root.present()?;
    }
    Ok(svg)
}

/// The inputs: by value, or else by the bin's number, which is about the logarithm of the value.
struct Axis<'a> {
    bins: &'a [Bin],
    linear: bool,
}

impl Axis<'_> {
    fn by_value(&self) -> bool {
        self.linear && self.bins[0].start < self.bins[self.bins.len() - 1].end
    }

    /// Where a bin begins and ends.
    fn span(&self, index: usize) -> (f64, f64) {
        let bin = &self.bins[index];
        match self.by_value() {
            true => (bin.start, self.bins.get(index + 1).map_or(bin.end, |next| next.start)),
            false => (index as f64, index as f64 + 1.0),
        }
    }

    fn label(&self, x: f64) -> String {
        match self.by_value() {
            true => number(x, 7),
            false => self.bins.get(x as usize).map(|bin| number(bin.start, 2)).unwrap_or_default(),
        }
    }
}

fn number(value: f64, digits: usize) -> String {
    let rounded: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    if rounded == 0.0 || (1e-3..1e5).contains(&rounded.abs()) {
        format!("{}", rounded + 0.0)
    } else {
        format!("{rounded:e}")
    }
}

/// The tick at zero is a sum of steps, with their rounding errors.
fn snap(tick: f64, scale: f64) -> f64 {
    if tick.abs() < scale * 1e-9 { 0.0 } else { tick }
}

fn draw_panel(
    panel: &DrawingArea<SVGBackend<'_>, Shift>,
    axis: &Axis<'_>,
    name: &str,
    extent: fn(&Bin) -> Option<Extent>,
    is_last: bool,
) -> anyhow::Result<()> {
    let extents: Vec<Option<Extent>> = axis.bins.iter().map(extent).collect();
    let mut sizes: Vec<f64> = extents
        .iter()
        .flatten()
        .map(|extent| extent.worst.error)
        .filter(|&error| error > 0.0)
        .collect();
    sizes.sort_by(f64::total_cmp);
    // A linear scale would flatten most errors if a few dwarf them.
    let logarithmic = sizes.last().is_some_and(|&largest| largest > 64.0 * sizes[sizes.len() / 2]);
    let exponent = |size: Option<&f64>| size.map_or(0.0, |size| size.log2().floor());
    let floor = (exponent(sizes.first()) - 1.0).max(exponent(sizes.last()) - MOST_BINADES);
    let band = |extent: &Extent| match logarithmic {
        true => (floor, extent.worst.error.log2().max(floor)),
        false => (extent.least, extent.most),
    };
    let base = if logarithmic { floor } else { 0.0 };
    let (bottom, top) = extents
        .iter()
        .flatten()
        .map(band)
        .fold((base, base), |(bottom, top), band| (band.0.min(bottom), band.1.max(top)));
    let margin = if top > bottom { (top - bottom) / 16.0 } else { 1.0 };

    let (left, right) = (axis.span(0).0, axis.span(axis.bins.len() - 1).1);
    let mut chart = ChartBuilder::on(panel)
        .margin(6)
        .margin_right(30)
        .y_label_area_size(88)
        .x_label_area_size(if is_last { 42 } else { 22 })
        .build_cartesian_2d(left..right, bottom - margin..top + margin)?;
    let x_name = if axis.by_value() { "input" } else { "input (each binade equally wide)" };
    chart
        .configure_mesh()
        .max_light_lines(0)
        .bold_line_style(GRID)
        .label_style((FONT, 15))
        .y_labels(6)
        .x_label_formatter(&|&x| axis.label(snap(x, right - left)))
        .y_label_formatter(&|&y| {
            let text = number(snap(y, margin), 4);
            if logarithmic { format!("2^{text}") } else { text }
        })
        .x_desc(if is_last { x_name } else { "" })
        .y_desc(if logarithmic { format!("|{name}|") } else { name.to_owned() })
        .draw()?;

    // One shape for each run of bins that have this error.
    let indexed: Vec<_> = extents.iter().enumerate().collect();
    for run in indexed.split(|(_, extent)| extent.is_none()).filter(|run| !run.is_empty()) {
        let (mut lower, mut upper) = (Vec::new(), Vec::new());
        for &(index, extent) in run {
            let ((left, right), (least, most)) =
                (axis.span(index), extent.as_ref().map_or((0.0, 0.0), band));
            // One point for each bin, and one more to close the run.
            let is_end = index == run[run.len() - 1].0;
            for x in [left].into_iter().chain(is_end.then_some(right)) {
                lower.push((x, least));
                upper.push((x, most));
            }
        }
        let outline: Vec<_> = upper.into_iter().chain(lower.into_iter().rev()).collect();
        chart.draw_series([Polygon::new(outline.clone(), INK.mix(0.35))])?;
        chart.draw_series([PathElement::new(outline, INK)])?;
    }
    Ok(())
}
