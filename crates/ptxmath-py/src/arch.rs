//! Architectures and devices.

use ptxmath_arch::{ArchId, ArchList, ComputeCapability, Dialect, Entry, Suffix};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyString};

use crate::errors::{DeviceError, value_error};

/// What code is compiled for: `Arch("sm_90a")`, `Arch("9.0a")`, `Arch(90)` or `Arch((9, 0))`.
///
/// Architectures are not ordered. Compare their `compute_capability`, or ask `ptx_runs_on`.
#[pyclass(module = "ptxmath", frozen, eq, hash)]
#[derive(PartialEq, Hash)]
pub(crate) struct Arch(pub(crate) ArchId);

/// Anything that `Arch` takes.
pub(crate) struct ArchArgument(pub(crate) ArchId);

impl ArchArgument {
    pub(crate) fn or_default(argument: Option<Self>) -> ArchId {
        argument.map_or(ptxmath::DEFAULT_ARCH, |argument| argument.0)
    }
}

impl FromPyObject<'_, '_> for ArchArgument {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if let Ok(arch) = object.cast::<Arch>() {
            return Ok(Self(arch.get().0));
        }
        let text = if let Ok([major, minor]) = object.extract::<[i64; 2]>() {
            format!("{major}.{minor}")
        } else if object.is_instance_of::<PyString>()
            || object.extract::<i64>().is_ok()
            || object.is_instance_of::<PyFloat>()
        {
            object.str()?.to_string()
        } else {
            return Err(PyTypeError::new_err("an architecture is like 'sm_90a', 90 or (9, 0)"));
        };
        text.parse().map(Self).map_err(value_error)
    }
}

fn pair(capability: ComputeCapability) -> (u32, u32) {
    (capability.major(), capability.minor())
}

#[pymethods]
impl Arch {
    #[new]
    fn new(spelling: ArchArgument) -> Self {
        Self(spelling.0)
    }

    /// 90 for both sm_90 and sm_90a.
    #[getter]
    fn number(&self) -> u32 {
        self.0.number()
    }

    /// "", "f" or "a".
    #[getter]
    fn suffix(&self) -> &'static str {
        Suffix::as_str(self.0.suffix())
    }

    /// (major, minor), as `torch.cuda.get_device_capability` gives it.
    #[getter]
    fn compute_capability(&self) -> (u32, u32) {
        pair(self.0.compute_capability())
    }

    /// Such as "Hopper", or None if unknown.
    #[getter]
    fn generation(&self) -> Option<&'static str> {
        self.0.generation()
    }

    /// The lowest `.version` of PTX with this target, as (major, minor), or None if unknown.
    #[getter]
    fn min_ptx_version(&self) -> Option<(u8, u8)> {
        self.0.min_ptx_version().map(|version| (version.major(), version.minor()))
    }

    /// Whether PTX for this architecture runs on a device with that compute capability.
    fn ptx_runs_on(&self, device: ArchArgument) -> bool {
        self.0.ptx_runs_on(device.0.compute_capability()).is_ok()
    }

    /// Whether a cubin for this architecture runs on a device with that compute capability.
    fn cubin_runs_on(&self, device: ArchArgument) -> bool {
        self.0.cubin_runs_on(device.0.compute_capability()).is_ok()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("Arch('{}')", self.0)
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.__str__(),)
    }
}

/// Each entry as (architecture, cubin, PTX, LTO).
#[pyfunction]
pub(crate) fn parse_arch_list(text: &str) -> PyResult<Vec<(Arch, bool, bool, bool)>> {
    let list: ArchList = text.parse().map_err(value_error)?;
    let entries = list.entries().iter().map(|entry| match entry {
        Entry::Target(target) => Ok((Arch(target.arch), target.cubin, target.ptx, target.lto)),
        Entry::Keyword(word) => {
            Err(value_error(format!("`{word}` depends on the machine; name the architectures")))
        }
    });
    entries.collect()
}

/// Rewrites an nvcc, CMake or PyTorch architecture list for "nvcc", "cmake" or "torch".
///
/// It warns where the tool will reject the result, or build something else than was asked.
#[pyfunction]
pub(crate) fn convert_arch_list(py: Python<'_>, text: &str, to: &str) -> PyResult<String> {
    let dialect = match to.to_ascii_lowercase().as_str() {
        "nvcc" => Dialect::Nvcc,
        "cmake" => Dialect::CMake,
        "torch" | "pytorch" => Dialect::Torch,
        _ => return Err(value_error(format!("`{to}` is none of nvcc, cmake and torch"))),
    };
    let list: ArchList = text.parse().map_err(value_error)?;
    let written = list.write(dialect).map_err(value_error)?;
    for caveat in list.caveats(dialect) {
        py.import("warnings")?.call_method1("warn", (caveat.to_string(),))?;
    }
    Ok(written)
}

/// The fields of each `ptxmath.Device`.
#[pyfunction]
pub(crate) fn devices(py: Python<'_>) -> PyResult<Vec<Bound<'_, PyDict>>> {
    let devices = py
        .detach(ptxmath_device::devices)
        .map_err(|error| DeviceError::new_err(error.to_string()))?;
    let describe = |device: &ptxmath_device::DeviceInfo| {
        let cuda = device.driver_cuda_version;
        let fields = PyDict::new(py);
        fields.set_item("index", device.index)?;
        fields.set_item("name", &device.name)?;
        fields.set_item("uuid", &device.uuid)?;
        fields.set_item("compute_capability", pair(device.compute_capability))?;
        fields.set_item("multiprocessor_count", device.multiprocessor_count)?;
        fields.set_item("total_memory", device.total_memory)?;
        fields.set_item("driver_cuda_version", (cuda.major(), cuda.minor()))?;
        fields.set_item(
            "newest_ptx_version",
            device.newest_ptx_version().map(|ptx| (ptx.major(), ptx.minor())),
        )?;
        Ok(fields)
    };
    devices.iter().map(describe).collect()
}
