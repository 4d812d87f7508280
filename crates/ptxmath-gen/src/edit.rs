//! Changes to PTX text that leave every other byte alone.

use std::collections::HashMap;
use std::ops::Range;

use ptxmath_syntax::identifiers;

/// A part of a text and what takes its place.
pub(crate) type Edit = (Range<usize>, String);

/// `text[range]` after edits that lie within it and do not overlap.
pub(crate) fn apply(text: &str, range: Range<usize>, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(place, _)| place.start);
    let (mut output, mut copied) = (String::new(), range.start);
    for (place, new) in edits {
        output.extend([&text[copied..place.start], &new]);
        copied = place.end;
    }
    output + &text[copied..range.end]
}

pub(crate) fn rename(text: &str, renamed: &HashMap<&str, String>) -> String {
    let edits = identifiers(text)
        .filter_map(|(word, span)| Some((span.range(), renamed.get(word)?.clone())))
        .collect();
    apply(text, 0..text.len(), edits)
}
