//! Digests of a GPU's results, as tab-separated text.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use ptxmath_device::DeviceInfo;

const FORMAT: &str = "# ptxmath function digests, format 1";

pub(crate) const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// SplitMix64's finaliser.
pub(crate) fn mix(mut x: u64) -> u64 {
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// The sum of `mix(index * GOLDEN_RATIO + result)`. An upper word is mixed in too; `mix(0)` is 0.
pub(crate) fn digest<T: Copy + Into<u128>>(first_index: u64, results: &[T]) -> u64 {
    (first_index..).zip(results).fold(0, |sum, (index, &result)| {
        let result: u128 = result.into();
        let word = (result as u64).wrapping_add(mix((result >> 64) as u64));
        sum.wrapping_add(mix(index.wrapping_mul(GOLDEN_RATIO).wrapping_add(word)))
    })
}

pub(crate) struct Recording(BTreeMap<String, Vec<u64>>);

impl FromIterator<(String, Vec<u64>)> for Recording {
    fn from_iter<I: IntoIterator<Item = (String, Vec<u64>)>>(rows: I) -> Self {
        Recording(rows.into_iter().collect())
    }
}

impl Recording {
    pub(crate) fn load(name: &str) -> Self {
        let path = format!("{}/tests/proof/recordings/{name}.tsv", env!("CARGO_MANIFEST_DIR"));
        let text = fs::read_to_string(path).unwrap();
        assert_eq!(text.lines().next(), Some(FORMAT));
        (text.lines().filter(|line| !line.starts_with('#')))
            .map(|line| {
                let (key, digests) = line.split_once('\t').unwrap();
                let digests = digests.split('\t').map(|hex| u64::from_str_radix(hex, 16).unwrap());
                (key.to_owned(), digests.collect())
            })
            .collect()
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn get(&self, key: &str, column: usize) -> u64 {
        self.0.get(key).unwrap_or_else(|| panic!("{key} was never recorded on a GPU"))[column]
    }

    pub(crate) fn save_if_asked(&self, name: &str, device: &DeviceInfo, columns: &str) {
        let Some(folder) = env::var_os("PTXMATH_RECORD") else { return };
        let (gpu, driver) = (&device.name, device.driver_cuda_version);
        let mut text = format!("{FORMAT}\n# {gpu}, driver for CUDA {driver}\n# {columns}\n");
        for (key, digests) in &self.0 {
            text += key;
            text.extend(digests.iter().map(|digest| format!("\t{digest:016x}")));
            text.push('\n');
        }
        fs::write(Path::new(&folder).join(format!("{name}.tsv")), text).unwrap();
    }
}
