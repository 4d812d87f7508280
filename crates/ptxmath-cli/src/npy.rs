//! NumPy's .npy files, as plain bytes.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr, WriterBuilder};
use ptxmath::Type;

use crate::files::{self, Pending};
use crate::value;

const MAGIC: &[u8] = b"\x93NUMPY";

/// An array of numbers, whatever the file's byte order and axis order were.
#[derive(Clone)]
pub(crate) struct Array {
    kind: TypeChar,
    element_bytes: usize,
    /// The one type of ml_dtypes whose file tells it from the others of one byte.
    pub(crate) is_e5m2: bool,
    /// What the user says that it holds.
    named_type: Option<Type>,
    /// Whether the file had the elements in another order than `data` has.
    pub(crate) was_reordered: bool,
    pub(crate) shape: Vec<u64>,
    /// The elements, little-endian, the last axis running fastest.
    pub(crate) data: Vec<u8>,
}

/// Whether an argument names an array rather than a value.
pub(crate) fn is_path(argument: &str) -> bool {
    Path::new(argument).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
}

/// Types that NumPy lacks are kept as their bits.
fn kind_of(ty: Type) -> TypeChar {
    match ty {
        Type::Pred => TypeChar::Bool,
        Type::S8 | Type::S16 | Type::S32 | Type::S64 => TypeChar::Int,
        Type::F16 | Type::Tf32 | Type::F32 | Type::F64 => TypeChar::Float,
        _ => TypeChar::Uint,
    }
}

/// Raw data might be anything, so it passes only for what has no better way into a file.
fn is_known_to_numpy(ty: Type) -> bool {
    kind_of(ty) != TypeChar::Uint || matches!(ty, Type::U8 | Type::U16 | Type::U32 | Type::U64)
}

fn dtype_name(kind: TypeChar, bytes: usize) -> String {
    match kind {
        TypeChar::Bool => "bool".to_owned(),
        TypeChar::Int => format!("int{}", 8 * bytes),
        TypeChar::Uint => format!("uint{}", 8 * bytes),
        TypeChar::Float => format!("float{}", 8 * bytes),
        TypeChar::Complex => format!("complex{}", 8 * bytes),
        _ => format!("void{}", 8 * bytes),
    }
}

impl Array {
    /// `data` holds little-endian values of `ty`, as many as `shape` has room for.
    pub(crate) fn new(ty: Type, shape: Vec<u64>, data: Vec<u8>) -> Self {
        let (kind, element_bytes) = (kind_of(ty), ty.bytes());
        Self {
            kind,
            element_bytes,
            is_e5m2: false,
            named_type: None,
            was_reordered: false,
            shape,
            data,
        }
    }

    pub(crate) fn element_bytes(&self) -> usize {
        self.element_bytes
    }

    /// `None` for complex numbers and raw data.
    pub(crate) fn ty(&self) -> Option<Type> {
        use Type::*;
        let types = [Pred, U8, U16, U32, U64, S8, S16, S32, S64, F16, F32, F64];
        types.into_iter().find(|&ty| kind_of(ty) == self.kind && ty.bytes() == self.element_bytes)
    }

    pub(crate) fn dtype_name(&self) -> String {
        if self.is_e5m2 {
            "float8_e5m2".to_owned()
        } else {
            dtype_name(self.kind, self.element_bytes)
        }
    }

    /// Whether the file does not say what its elements are, as for the types of ml_dtypes.
    pub(crate) fn is_raw(&self) -> bool {
        self.kind == TypeChar::RawData
    }

    pub(crate) fn read(path: &Path) -> anyhow::Result<Self> {
        let read = || Self::from_bytes(fs::read(path)?);
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    /// Reads `FILE.npy`, or `TYPE:FILE.npy`, which says what raw data is.
    pub(crate) fn read_operand(text: &str) -> anyhow::Result<Self> {
        let named = text.split_once(':').filter(|_| !Path::new(text).exists());
        match named.and_then(|(name, path)| Some((value::type_named(name)?, path))) {
            Some((ty, path)) => {
                let array = Self { named_type: Some(ty), ..Self::read(Path::new(path))? };
                array.check(ty).with_context(|| path.to_owned())?;
                Ok(array)
            }
            None => Self::read(Path::new(text)),
        }
    }

    fn from_bytes(mut file: Vec<u8>) -> anyhow::Result<Self> {
        ensure!(!file.starts_with(b"PK"), "it is an .npz archive; save one array with numpy.save");
        ensure!(file.starts_with(MAGIC), "it is not an .npy file");
        let header_end = check_header(&file)?;
        // ml_dtypes saves float8_e5m2 as a float of one byte, which npyz refuses.
        let float8 = one_byte_kind(&file[..header_end], b'f');
        if let Some(at) = float8 {
            file[at] = b'V';
        }
        let mut rest = &file[..];
        let header = NpyHeader::from_reader(&mut rest).context("its header is damaged")?;
        let DType::Plain(dtype) = header.dtype() else { bail!("it holds records, not numbers") };
        let kind = dtype.type_char();
        let element_bytes = dtype.num_bytes().unwrap_or(0);
        // ml_dtypes saves bfloat16 as raw data.
        use TypeChar::{Bool, Complex, Float, Int, RawData, Uint};
        let is_number = matches!(kind, Bool | Int | Uint | Float | Complex | RawData);
        ensure!(is_number && element_bytes > 0, "it holds {dtype}, not numbers");

        let shape = header.shape().to_vec();
        let size = shape.iter().try_fold(element_bytes as u64, |size, &n| size.checked_mul(n));
        ensure!(
            size == Some(rest.len() as u64),
            "{} bytes of data do not make an array of shape {shape:?}; is it truncated?",
            rest.len()
        );
        file.drain(..file.len() - rest.len());
        if dtype.endianness() == Endianness::Big {
            let word = if kind == Complex { element_bytes / 2 } else { element_bytes };
            file.chunks_exact_mut(word).for_each(<[u8]>::reverse);
        }
        let long_axes = shape.iter().filter(|&&extent| extent > 1).count();
        let was_reordered = header.order() == Order::Fortran && long_axes > 1;
        if was_reordered {
            file = to_c_order(&file, &shape, element_bytes);
        }
        let is_e5m2 = float8.is_some();
        Ok(Self {
            kind,
            element_bytes,
            is_e5m2,
            named_type: None,
            was_reordered,
            shape,
            data: file,
        })
    }

    /// Writes every file whole, or leaves them all as they were.
    pub(crate) fn write_all<'a>(
        arrays: impl IntoIterator<Item = (&'a Self, &'a PathBuf)>,
    ) -> anyhow::Result<()> {
        let pending =
            arrays.into_iter().map(|(array, path)| Ok((Pending::new(path)?, array.to_file()?)));
        files::finish_together(pending.collect::<anyhow::Result<_>>()?)
    }

    /// As [`Self::new`] and then writing it, without a copy of `data`.
    pub(crate) fn write_to(
        mut file: Pending,
        ty: Type,
        shape: Vec<u64>,
        data: &[u8],
    ) -> anyhow::Result<()> {
        file.write(&Self::new(ty, shape, Vec::new()).to_file()?)?;
        file.finish(data)
    }

    pub(crate) fn to_file(&self) -> anyhow::Result<Vec<u8>> {
        let dtype: TypeStr = format!("<{}{}", self.kind.to_str(), self.element_bytes).parse()?;
        let mut file = Vec::new();
        npyz::WriteOptions::new_header_only()
            .dtype(DType::Plain(dtype))
            .shape(&self.shape)
            .writer(&mut file)
            .write_header_only()?;
        if let Some(at) = one_byte_kind(&file, b'V').filter(|_| self.is_e5m2) {
            file[at] = b'f';
        }
        file.extend_from_slice(&self.data);
        Ok(file)
    }

    /// Refuses elements that are not values of `ty`. Unsigned integers of its width pass as its bits.
    pub(crate) fn check(&self, ty: Type) -> anyhow::Result<()> {
        let wanted = kind_of(ty);
        let is_integer = matches!(ty, Type::U8 | Type::U16 | Type::U32 | Type::U64);
        let is_bits = matches!(ty, Type::B16 | Type::B32 | Type::B64);
        let suits = match self.kind {
            TypeChar::Uint | TypeChar::RawData => true,
            _ if is_bits => true,
            TypeChar::Int => is_integer || wanted == TypeChar::Int,
            kind => kind == wanted,
        };
        ensure!(
            suits && self.element_bytes == ty.bytes(),
            "it holds {}, and {ty} needs {}",
            self.dtype_name(),
            dtype_name(wanted, ty.bytes()),
        );
        match self.named_type {
            Some(named) => ensure!(named == ty || is_bits, "it is given as {named}, not as {ty}"),
            None if self.is_e5m2 => bail!("it holds float8_e5m2, which is not {ty}"),
            None => ensure!(
                !(self.is_raw() && is_known_to_numpy(ty)),
                "it holds raw data, which is how ml_dtypes saves bfloat16 and float8; if it \
                 really is {ty}, write `{ty}:` before the file's name"
            ),
        }
        Ok(())
    }

    /// Whether it holds integers that pass as the bits of `ty`, though NumPy has that float.
    pub(crate) fn is_bits_of_a_float(&self, ty: Type) -> bool {
        self.named_type.is_none() && self.kind == TypeChar::Uint && kind_of(ty) == TypeChar::Float
    }
}

/// Where a header has this letter for the kind of its elements, if they are of one byte.
fn one_byte_kind(header: &[u8], letter: u8) -> Option<usize> {
    header
        .windows(3)
        .position(|descr| matches!(*descr, [kind, b'1', b'\'' | b'"'] if kind == letter))
}

/// Says where the header ends. npyz allocates the length that a header claims, and takes
/// exponential time over nested brackets.
fn check_header(file: &[u8]) -> anyhow::Result<usize> {
    let header = match file[MAGIC.len()..] {
        [1, _, low, high, ref rest @ ..] => rest.get(..u16::from_le_bytes([low, high]).into()),
        [_, _, a, b, c, d, ref rest @ ..] => rest.get(..u32::from_le_bytes([a, b, c, d]) as usize),
        _ => None,
    };
    let header = header.context("its header is damaged or truncated")?;
    // An array of numbers has one pair of braces, and one pair of parentheses for its shape.
    let brackets = header.iter().filter(|byte| b"{([".contains(byte)).count();
    ensure!(brackets <= 2, "it holds records, not numbers");
    Ok(header.as_ptr_range().end.addr() - file.as_ptr().addr())
}

fn to_c_order(data: &[u8], shape: &[u64], element_bytes: usize) -> Vec<u8> {
    let count = data.len() / element_bytes;
    let mut reordered = Vec::with_capacity(data.len());
    for mut index in 0..count {
        // Peels off the coordinates from the last axis, which is the source's slowest.
        let mut source = 0;
        for &extent in shape.iter().rev() {
            source = source * extent as usize + index % extent as usize;
            index /= extent as usize;
        }
        reordered.extend_from_slice(&data[source * element_bytes..][..element_bytes]);
    }
    reordered
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
        let header = format!(
            "{{'descr': '{descr}', 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n"
        );
        [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes(), data].concat()
    }

    #[test]
    fn byte_order_and_axis_order_are_undone() {
        let columns = [0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6];
        let array = Array::from_bytes(file(">u2", "True", "(2, 3)", &columns)).unwrap();
        assert_eq!(array.shape, [2, 3]);
        assert_eq!(array.data, [1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0]);
    }

    #[test]
    fn written_arrays_read_back() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("a.npy");
        for (ty, shape, bytes) in
            [(Type::F16, vec![], 2), (Type::Pred, vec![3], 3), (Type::S32, vec![2, 0], 0)]
        {
            Array::write_all([(&Array::new(ty, shape.clone(), vec![1; bytes]), &path)]).unwrap();
            let array = Array::read(&path).unwrap();
            array.check(ty).unwrap();
            assert_eq!((array.shape, array.data), (shape, vec![1; bytes]));
        }
    }

    #[test]
    fn float8_e5m2_keeps_its_name() {
        for descr in ["<f1", "|f1"] {
            let read = Array::from_bytes(file(descr, "False", "(2,)", &[0x3c, 0xc0])).unwrap();
            let again = Array::from_bytes(read.to_file().unwrap()).unwrap();
            assert_eq!((&*again.dtype_name(), &*again.data), ("float8_e5m2", &[0x3c, 0xc0][..]));
            assert!(again.check(Type::U8).is_err());
        }
    }

    #[test]
    fn bad_files_say_what_is_wrong() {
        for (bytes, cause) in [
            (b"1.0,2.0".to_vec(), "not an .npy file"),
            (b"\x93NUMPY\x02\0\xff\xff\xff\xff".to_vec(), "damaged"),
            (file("<f4", "False", "(2,)", &[0; 7]), "truncated"),
            (file("<f4", "False", "(4611686018427387904, 4, 9)", &[]), "shape"),
            (file("<f4", "False", &"[".repeat(40), &[]), "records"),
            (file("<U1", "False", "(1,)", &[0; 4]), "not numbers"),
        ] {
            let error = format!("{:#}", Array::from_bytes(bytes).err().unwrap());
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_float_is_never_taken_for_another() {
        let check =
            |from, to| Array::new(from, vec![0], vec![]).check(to).map_err(|e| e.to_string());
        assert_eq!(
            check(Type::F64, Type::F32).unwrap_err(),
            "it holds float64, and f32 needs float32"
        );
        assert!(check(Type::F16, Type::Bf16).is_err() && check(Type::S32, Type::F32).is_err());
        assert!(check(Type::U16, Type::Bf16).is_ok() && check(Type::F32, Type::B32).is_ok());
    }
}
