//! Launching a module's kernels, and calling its functions.

use std::borrow::Cow;
use std::ffi::{c_char, c_int, c_void};
use std::mem::{self, offset_of};
use std::{ptr, slice};

use ptxmath_exec::{Address, Argument, Control, Kernel, Launch, Memory, Module, limits};

use crate::argument::{Buffers, bad, elements, overlap, ptxmath_argument, span};
use crate::module::ptxmath_module;
use crate::status::{Failure, boundary, read_text};

/// Where a `__device__` or `__constant__` variable is kept during a launch.
#[repr(C)]
pub struct ptxmath_variable {
    /// Its name in the PTX.
    pub name: *const c_char,
    /// Its value before the launch and after. It must overlap no other variable and no buffer.
    pub data: *mut c_void,
    /// The variable's size.
    pub size: usize,
}

/// The shape of a launch. Zero it, and then set `struct_size`, `grid` and whatever else is needed.
/// Later versions may add fields at the end, for which zero will keep today's meaning.
#[repr(C)]
pub struct ptxmath_launch {
    /// sizeof(ptxmath_launch)
    pub struct_size: usize,
    /// Blocks in x, y and z. Here and in `block` and `cluster`, 0 in y or z means 1.
    pub grid: [u32; 3],
    /// Threads of a block, or zeros for the size that the kernel requires, as Triton's do.
    pub block: [u32; 3],
    /// Blocks of a cluster, or zeros for what the kernel requires, if anything.
    pub cluster: [u32; 3],
    /// Dynamic shared memory of a block.
    pub shared_bytes: u32,
    /// The most host threads to use, which changes no bit. 0 is the calling thread alone.
    pub threads: usize,
    /// The warp instructions after which a block is stopped, or 0 for 2^27.
    pub step_budget: u64,
    /// Variables that are not among these start each launch from their initialisers.
    pub variables: *const ptxmath_variable,
    /// How many `variables` there are.
    pub variable_count: usize,
    /// Gets the text of each printf, which has no NUL at its end, one call at a time and in block
    /// order. If it is null, the text is dropped.
    pub print: Option<unsafe extern "C" fn(context: *mut c_void, text: *const c_char, size: usize)>,
    /// The first argument of `print`.
    pub print_context: *mut c_void,
    /// 0, PTXMATH_SANITIZE or PTXMATH_SANITIZE_STRICT.
    pub sanitize: u64,
    /// The host memory that the sanitizer may take, or 0 for 8 GiB.
    pub sanitizer_bytes: u64,
}

/// Look for races, uninitialised values and other hazards, and return PTXMATH_HAZARD for any.
pub const PTXMATH_SANITIZE: u64 = 1;
/// The same, with the races that change no result.
pub const PTXMATH_SANITIZE_STRICT: u64 = 2;

/// The size of the first version. A new field goes at the end, is valid as zeros, and leaves no
/// padding, which an older library would take for a field that is set.
const FIRST_LAUNCH_BYTES: usize = offset_of!(ptxmath_launch, print_context) + size_of::<usize>();
/// Past this, `struct_size` was surely never set.
const MAX_LAUNCH_BYTES: usize = 4096;

impl ptxmath_launch {
    /// Reads the struct of any version. Fields that the caller's lacks are zero.
    ///
    /// # Safety
    /// `launch` is null, or has as many bytes as its first field says.
    unsafe fn read(launch: *const Self) -> Result<Self, Failure> {
        if launch.is_null() {
            return Err(Failure::null("launch"));
        }
        // SAFETY: the caller's promise.
        let size = unsafe { launch.cast::<usize>().read() };
        if !(FIRST_LAUNCH_BYTES..=MAX_LAUNCH_BYTES).contains(&size) {
            return Err(bad(format_args!(
                "struct_size is {size}; set it to sizeof(ptxmath_launch)"
            )));
        }
        // SAFETY: the caller's promise.
        let bytes = unsafe { slice::from_raw_parts(launch.cast::<u8>(), size) };
        let (known, later) = bytes.split_at(size.min(size_of::<Self>()));
        if later.iter().any(|&byte| byte != 0) {
            return Err(bad("the launch sets a field of a later version of ptxmath"));
        }
        // SAFETY: any bits are valid for each field, and `known` is no longer than the struct.
        unsafe {
            let mut launch: Self = mem::zeroed();
            ptr::copy_nonoverlapping(known.as_ptr(), (&raw mut launch).cast(), known.len());
            Ok(launch)
        }
    }

    fn shape(&self, kernel: &Kernel) -> Result<Launch, Failure> {
        let filled = |[x, y, z]: [u32; 3]| [x, y.max(1), z.max(1)];
        let block =
            if self.block == [0; 3] { kernel.required_block() } else { Some(filled(self.block)) };
        let block = block.ok_or_else(|| bad("the kernel requires no block size, so give one"))?;
        let launch = Launch::new(filled(self.grid), block).with_shared_bytes(self.shared_bytes);
        Ok(if self.cluster == [0; 3] { launch } else { launch.with_cluster(filled(self.cluster)) })
    }

    fn control(&self) -> Result<Control<'static>, Failure> {
        if self.sanitize > PTXMATH_SANITIZE_STRICT {
            return Err(bad(format_args!("sanitize is {}, and must be 0, 1 or 2", self.sanitize)));
        }
        let or = |given: u64, default| if given == 0 { default } else { given };
        Ok(Control::new()
            .threads(self.threads.max(1))
            .step_budget(or(self.step_budget, limits::DEFAULT_STEP_BUDGET))
            .sanitize(self.sanitize >= PTXMATH_SANITIZE)
            .sanitize_strictly(self.sanitize == PTXMATH_SANITIZE_STRICT)
            .sanitizer_bytes(or(self.sanitizer_bytes, limits::DEFAULT_SANITIZER_BYTES)))
    }

    /// # Safety
    /// The variables are as documented, and nothing else uses them while `memory` lives.
    unsafe fn bind(&self, buffers: &Buffers, memory: &mut Memory<'_>) -> Result<(), Failure> {
        let mut taken = Vec::new();
        // SAFETY: the caller's promise.
        for variable in unsafe { elements(self.variables, self.variable_count, "variables") }? {
            // SAFETY: the caller's promise.
            let name = unsafe { read_text(variable.name) };
            let name = name.ok_or_else(|| Failure::null("a variable's name"))?;
            let bytes = span(variable.data, 1, variable.size, "a variable's data")?;
            if buffers.overlaps(&bytes) || taken.iter().any(|other| overlap(other, &bytes)) {
                return Err(bad(format_args!("variable `{name}` needs memory of its own")));
            }
            // SAFETY: the caller's promise, and nothing else that is lent overlaps it.
            memory.bind(&name, unsafe { writable(variable.data, variable.size) });
            taken.push(bytes);
        }
        Ok(())
    }
}

/// # Safety
/// `size` is 0, or that many bytes lie at `data` that nothing else uses during `'a`.
unsafe fn writable<'a>(data: *mut c_void, size: usize) -> &'a mut [u8] {
    // SAFETY: the caller's promise.
    if size == 0 { &mut [] } else { unsafe { slice::from_raw_parts_mut(data.cast(), size) } }
}

/// # Safety
/// `module` is null or live during `'a`, and `name` is null or a C string.
unsafe fn named<'a>(
    module: *const ptxmath_module,
    name: *const c_char,
) -> Result<(&'a Module, String), Failure> {
    // SAFETY: the caller's promise.
    let (module, name) = unsafe { (module.as_ref(), read_text(name)) };
    let module = module.ok_or_else(|| Failure::null("module"))?;
    Ok((&module.0, name.ok_or_else(|| Failure::null("the name"))?))
}

/// Runs a kernel to its end, and returns a status.
///
/// `kernel` is its symbol, or its C++ name, such as "reduce<float>", if that is unambiguous. It can
/// reach no memory but the buffers among its `count` arguments, which are updated in place and
/// which no other thread may use meanwhile. After PTXMATH_FAULT, ptxmath_last_error() has the line,
/// the block, the thread and what it did.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ptxmath_module_launch(
    module: *const ptxmath_module,
    kernel: *const c_char,
    launch: *const ptxmath_launch,
    arguments: *const ptxmath_argument,
    count: usize,
) -> c_int {
    // SAFETY: the pointers are as documented above, and values are copied before buffers are lent.
    boundary(|| unsafe {
        let (module, name) = named(module, kernel)?;
        let (kernel, launch) = (module.kernel(&name)?, ptxmath_launch::read(launch)?);
        let (mut buffers, mut memory) = (Buffers::default(), Memory::new());
        let values = elements(arguments, count, "arguments")?.iter().map(|a| buffers.read(a, 0));
        let values = values.collect::<Result<Vec<_>, _>>()?;
        let addresses = buffers.map(&mut memory);
        launch.bind(&buffers, &mut memory)?;
        let placed = |address: Address| address.buffer_index().map_or(address, |at| addresses[at]);
        let values: Vec<Argument> = values.iter().map(|value| value.relocate(&placed)).collect();
        let (print, context) = (launch.print, launch.print_context.expose_provenance());
        let sink = |text: &str| {
            let context = ptr::with_exposed_provenance_mut(context);
            print.inspect(|print| print(context, text.as_ptr().cast(), text.len()));
        };
        let control = launch.control()?.print_to(&sink);
        Ok(kernel.launch(launch.shape(&kernel)?, &values, &mut memory, control)?)
    })
}

/// Calls a `.func` on each element of arrays, on the calling thread, and returns a status.
///
/// `function` is named as a kernel is. Each of the `count` arguments is a buffer with a value for
/// each element, or one value that serves them all. `results` has `results_size` bytes, with room
/// for one result for each element, and may overlap the arguments.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ptxmath_module_call(
    module: *const ptxmath_module,
    function: *const c_char,
    arguments: *const ptxmath_argument,
    count: usize,
    results: *mut c_void,
    results_size: usize,
) -> c_int {
    // SAFETY: the pointers are as documented above, and what overlaps the results is copied first.
    boundary(|| unsafe {
        let (module, name) = named(module, function)?;
        let function = module.function(&name)?;
        let (parameters, written) =
            (function.parameters(), span(results, 1, results_size, "results")?);
        if count != parameters.len() {
            let wanted = parameters.len();
            return Err(bad(format_args!("`{name}` takes {wanted} arguments, and got {count}")));
        }
        let mut columns: Vec<Cow<'_, [u8]>> = Vec::new();
        for (argument, parameter) in elements(arguments, count, "arguments")?.iter().zip(parameters)
        {
            columns.push(if let Some((data, size)) = argument.array() {
                let values = elements::<u8>(data.cast(), size, "a buffer")?;
                let is_overwritten = overlap(&span(data, 1, size, "a buffer")?, &written);
                if is_overwritten { values.to_vec().into() } else { values.into() }
            } else {
                parameter.encode(&Buffers::default().read(argument, 0)?)?.into()
            });
        }
        let columns: Vec<&[u8]> = columns.iter().map(AsRef::as_ref).collect();
        let outputs = &mut [writable(results, results_size)];
        let used = usize::from(results_size > 0 || !function.results().is_empty());
        Ok(function.call(
            &columns,
            &mut outputs[..used],
            &mut Memory::new(),
            Control::new().threads(1),
        )?)
    })
}
