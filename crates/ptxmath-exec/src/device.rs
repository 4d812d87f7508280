//! Memory and modules that outlive a launch.

use std::collections::BTreeMap;
use std::fmt;

use bytemuck::Pod;

use crate::address::{BUFFER_PLACES, Placement};
use crate::memory::{Buffer, Heap, Regions, Variables, check_place};
use crate::{Address, Argument, Control, Error, Launch, Module};

/// Bytes that a [`Device`] can keep as a buffer, such as a `Vec` or a mapped file. Their number
/// must not change.
pub trait Storage: Send + Sync + 'static {
    /// Its contents.
    fn bytes(&self) -> &[u8];
    /// The same, or `None` if kernels may only read it.
    fn bytes_mut(&mut self) -> Option<&mut [u8]>;
}

impl<T: Pod + Send + Sync> Storage for Vec<T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self)
    }

    fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        Some(bytemuck::cast_slice_mut(self))
    }
}

/// An emulated GPU: it owns its buffers and its modules' variables, which keep their addresses and
/// values from one launch to the next.
///
/// ```
/// use ptxmath_exec::{Control, Device, Launch, Module};
///
/// let module: Module = ".version 8.0 .target sm_90 .address_size 64
///     .global .u32 total;
///     .entry count() { red.global.add.u32 [total], 1; }"
///     .parse()?;
/// let mut device = Device::new();
/// let loaded = device.load(&module)?;
/// for _ in 0..3 {
///     device.launch(&loaded, "count", Launch::linear(2, 32), &[], Control::new())?;
/// }
/// let (total, _) = device.variable(&loaded, "total")?;
/// assert_eq!(device.read::<u32>(total, 1)?, [192]);
/// # Ok::<(), ptxmath_exec::Error>(())
/// ```
#[derive(Default)]
pub struct Device {
    buffers: BTreeMap<Address, Box<dyn Storage>>,
    /// Addresses are given out in rotation, so that a pointer to freed memory faults.
    next_buffer: usize,
    modules: BTreeMap<Placement, Variables>,
    next_module: Option<Placement>,
    heap: Heap,
}

/// A module whose variables lie on one [`Device`].
#[derive(Clone, Debug)]
pub struct LoadedModule {
    module: Module,
    placement: Placement,
}

impl LoadedModule {
    /// What was loaded, for its kernels' parameters.
    pub fn module(&self) -> &Module {
        &self.module
    }
}

impl Device {
    /// A device with no buffers and no modules.
    pub fn new() -> Self {
        Self::default()
    }

    /// A new buffer of zeros. Its address is aligned for every access.
    pub fn allocate(&mut self, bytes: usize) -> Result<Address, Error> {
        let zeros = bytemuck::try_zeroed_vec::<u8>(bytes);
        self.map(zeros.map_err(|()| Error::Memory(format!("the host has no {bytes} bytes")))?)
    }

    /// Keeps `storage` as a buffer, without a copy.
    pub fn map(&mut self, storage: impl Storage) -> Result<Address, Error> {
        for _ in 0..BUFFER_PLACES {
            let address = Address::of_buffer(self.next_buffer);
            self.next_buffer = (self.next_buffer + 1) % BUFFER_PLACES;
            if self.check_free(address, storage.bytes().len()).is_ok() {
                self.buffers.insert(address, Box::new(storage));
                return Ok(address);
            }
        }
        Err(Error::Memory(format!("all {BUFFER_PLACES} addresses for buffers are in use")))
    }

    /// As [`map`](Self::map), at an address of the caller's choice, so that pointers stored in
    /// memory find it. The buffer must lie between 0 and 2^62, and overlap no other.
    pub fn map_at(&mut self, address: Address, storage: impl Storage) -> Result<Address, Error> {
        self.check_free(address, storage.bytes().len())?;
        self.buffers.insert(address, Box::new(storage));
        Ok(address)
    }

    /// Drops the buffer that starts at `address`.
    pub fn free(&mut self, address: Address) -> Result<(), Error> {
        let none = || Error::Memory(format!("no buffer starts at {:#x}", address.bits()));
        self.buffers.remove(&address).map(drop).ok_or_else(none)
    }

    /// Part of a buffer or variable.
    pub fn bytes(&self, address: Address, len: usize) -> Result<&[u8], Error> {
        let in_buffer = self.buffers.range(..=address).next_back().and_then(|(start, storage)| {
            storage.bytes().get(distance(*start, address)..)?.get(..len)
        });
        let in_module = || self.modules.values().find_map(|module| module.bytes(address, len));
        in_buffer.or_else(in_module).ok_or_else(|| outside(address, len, "buffer"))
    }

    /// Part of a writable buffer, or of a variable.
    pub fn bytes_mut(&mut self, address: Address, len: usize) -> Result<&mut [u8], Error> {
        let in_buffer =
            self.buffers.range_mut(..=address).next_back().and_then(|(start, storage)| {
                storage.bytes_mut()?.get_mut(distance(*start, address)..)?.get_mut(..len)
            });
        let mut modules = self.modules.values_mut();
        let in_module = move || modules.find_map(|module| module.bytes_mut(address, len));
        in_buffer.or_else(in_module).ok_or_else(|| outside(address, len, "writable buffer"))
    }

    /// Copies `count` values out.
    pub fn read<T: Pod>(&self, address: Address, count: usize) -> Result<Vec<T>, Error> {
        self.bytes(address, count.saturating_mul(size_of::<T>())).map(bytemuck::pod_collect_to_vec)
    }

    /// Copies values in.
    pub fn write<T: Pod>(&mut self, address: Address, values: &[T]) -> Result<(), Error> {
        self.bytes_mut(address, size_of_val(values))?.copy_from_slice(bytemuck::cast_slice(values));
        Ok(())
    }

    /// Gives the module's variables addresses and their initial values. Each load has its own.
    pub fn load(&mut self, module: &Module) -> Result<LoadedModule, Error> {
        let placement = self.next_module.unwrap_or(Placement::FIRST);
        let next = placement.next(module.source().statics.len());
        let full = || Error::Memory("the addresses for modules are used up".to_owned());
        self.next_module = Some(next.ok_or_else(full)?);
        self.modules.insert(placement, Variables::new(module.source().clone(), placement));
        Ok(LoadedModule { module: module.clone(), placement })
    }

    /// Drops the module's variables.
    pub fn unload(&mut self, module: &LoadedModule) -> Result<(), Error> {
        self.variables(module)?;
        self.modules.remove(&module.placement);
        Ok(())
    }

    /// The address and size of a `.global` or `.const` variable.
    pub fn variable(&self, module: &LoadedModule, name: &str) -> Result<(Address, usize), Error> {
        let statics = &module.module.source().statics;
        let reason = statics.named(name).and_then(|index| statics[index].home.clone().err());
        let reason = reason.unwrap_or_else(|| format!("`{name}` has no global or constant memory"));
        self.variables(module)?.find(name)?.ok_or(Error::Memory(reason))
    }

    /// As [`Kernel::launch`](crate::Kernel::launch).
    pub fn launch(
        &mut self,
        module: &LoadedModule,
        kernel: &str,
        launch: Launch,
        arguments: &[Argument],
        control: Control<'_>,
    ) -> Result<(), Error> {
        module.module.kernel(kernel)?.launch_on(launch, arguments, self.regions(module)?, control)
    }

    /// As [`Function::call`](crate::Function::call).
    pub fn call(
        &mut self,
        module: &LoadedModule,
        function: &str,
        arguments: &[&[u8]],
        results: &mut [&mut [u8]],
        control: Control<'_>,
    ) -> Result<(), Error> {
        let function = module.module.function(function)?;
        function.call_on(arguments, results, self.regions(module)?, control)
    }

    fn variables(&self, loaded: &LoadedModule) -> Result<&Variables, Error> {
        let found = self.modules.get(&loaded.placement);
        (found.filter(|variables| variables.is_of(loaded.module.source())))
            .ok_or_else(|| Error::Memory("the module is not loaded on this device".to_owned()))
    }

    fn regions(&mut self, module: &LoadedModule) -> Result<Regions<'_>, Error> {
        self.variables(module)?;
        let buffers = self.buffers.iter_mut().map(|(&address, storage)| {
            if storage.bytes_mut().is_some() {
                (address, Buffer::Writable(storage.bytes_mut().unwrap_or_default()))
            } else {
                (address, Buffer::ReadOnly(storage.bytes()))
            }
        });
        Regions::new(buffers, module.placement, self.modules.values_mut(), &mut self.heap)
    }

    /// An empty buffer counts as a byte, so that no two share an address.
    fn check_free(&self, address: Address, len: usize) -> Result<(), Error> {
        let below = self.buffers.range(..address).next_back();
        let neighbours = below.into_iter().chain(self.buffers.range(address..).next());
        let taken = neighbours
            .map(|(start, other)| start.bits()..start.bits() + other.bytes().len().max(1) as u64);
        check_place(address.bits(), len.max(1), taken).map(drop)
    }
}

fn distance(start: Address, address: Address) -> usize {
    usize::try_from(address.bits() - start.bits()).unwrap_or(usize::MAX)
}

fn outside(address: Address, len: usize, noun: &str) -> Error {
    Error::Memory(format!("no {noun} or variable holds {len} bytes at {:#x}", address.bits()))
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (buffers, modules) = (self.buffers.len(), self.modules.len());
        f.debug_struct("Device").field("buffers", &buffers).field("modules", &modules).finish()
    }
}
