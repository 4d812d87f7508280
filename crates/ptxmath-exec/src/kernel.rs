//! Launching an `.entry`.

use std::fmt;
use std::sync::Arc;

use ptxmath_arch::{ArchId, Launch};

use crate::limits::MAX_CLUSTER_BLOCKS;
use crate::link::Program;
use crate::memory::Regions;
use crate::run::{self, Job};
use crate::{Argument, Control, Error, Memory, Parameter, sanitize};

/// A kernel of a [`Module`](crate::Module), decoded. Clones share it.
#[derive(Clone)]
pub struct Kernel(pub(crate) Arc<Program>);

impl Kernel {
    /// Its name in the PTX.
    pub fn name(&self) -> &str {
        &self.0.entry().name
    }

    /// What it takes. Triton ends the list with two scratch pointers, which may be null.
    pub fn parameters(&self) -> &[Parameter] {
        &self.0.entry().signature.parameters
    }

    /// The block size that its `.reqntid` demands. Every Triton kernel has one.
    pub fn required_block(&self) -> Option<[u32; 3]> {
        self.directive("reqntid")
    }

    /// The blocks of a cluster that its `.reqnctapercluster` demands. A launch need not repeat it.
    pub fn required_cluster(&self) -> Option<[u32; 3]> {
        self.directive("reqnctapercluster")
    }

    /// Runs it to the end, with the result that blocks give when run one by one in index order.
    /// A block that waits for a later one to write is set aside, and goes on after the others.
    pub fn launch(
        &self,
        launch: Launch,
        arguments: &[Argument],
        memory: &mut Memory<'_>,
        control: Control<'_>,
    ) -> Result<(), Error> {
        memory.lend(&self.0, |regions| self.launch_on(launch, arguments, regions, control))
    }

    pub(crate) fn launch_on(
        &self,
        launch: Launch,
        arguments: &[Argument],
        mut regions: Regions<'_>,
        control: Control<'_>,
    ) -> Result<(), Error> {
        let (program, launch) = (&*self.0, self.in_blocks(launch));
        self.check_shape(launch).map_err(|reason| program.bad_arguments(reason))?;
        let cluster = self.cluster(launch).map_err(|reason| program.bad_arguments(reason))?;
        program.check_count("arguments", self.parameters().len(), arguments.len())?;
        let mut parameters = Vec::new();
        for (parameter, argument) in self.parameters().iter().zip(arguments) {
            parameters.resize(parameter.offset as usize, 0);
            parameters.extend(parameter.encode(argument)?);
        }
        regions.set_parameters(parameters);
        let launch = cluster.map_or(launch, |size| launch.with_cluster(size));
        if control.sanitizes {
            return sanitize::launch(&program.watched()?, launch, &mut regions, control);
        }
        run::grid(&Job::new(program, launch, regions.placement, control), &mut regions)
    }

    fn directive(&self, name: &str) -> Option<[u32; 3]> {
        let directive = self.0.declaration().directives.iter().find(|d| d.name == name)?;
        let size =
            |axis: usize| directive.values.get(axis).map_or(1, |&n| n.min(u32::MAX.into()) as u32);
        Some([0, 1, 2].map(size))
    }

    /// Under `.blocksareclusters`, the caller's grid counts clusters.
    fn in_blocks(&self, mut launch: Launch) -> Launch {
        if let Some(size) = self.directive("blocksareclusters").and(self.required_cluster()) {
            launch.grid = [0, 1, 2].map(|axis| launch.grid[axis].saturating_mul(size[axis]));
        }
        launch
    }

    /// The size of a cluster, if the kernel or the launch gives one.
    fn cluster(&self, launch: Launch) -> Result<Option<[u32; 3]>, String> {
        let Some(size) = launch.cluster.or(self.required_cluster()) else {
            let needs_one = self.directive("explicitcluster").is_some();
            return if needs_one {
                Err("`.explicitcluster` demands a cluster size".to_owned())
            } else {
                Ok(None)
            };
        };
        let (arch, grid) = (self.0.source().arch, launch.grid);
        let most = self
            .directive("maxclusterrank")
            .map_or(u32::MAX, |[most, ..]| most)
            .min(MAX_CLUSTER_BLOCKS);
        if arch.number() < 90 {
            Err(format!("{arch} has no clusters"))
        } else if let Some(required) = self.required_cluster().filter(|&required| required != size)
        {
            Err(format!("the cluster is {size:?}, but `.reqnctapercluster` demands {required:?}"))
        } else if !(1..=most).contains(&size.into_iter().fold(1, u32::saturating_mul)) {
            Err(format!("the cluster is {size:?}, and may have 1 to {most} blocks"))
        } else if grid.iter().zip(size).any(|(blocks, size)| !blocks.is_multiple_of(size)) {
            Err(format!(
                "the grid {grid:?} counts blocks, and is no multiple of the cluster {size:?}"
            ))
        } else {
            Ok(Some(size))
        }
    }

    /// Refuses what the driver would.
    fn check_shape(&self, Launch { grid, block, shared_bytes, .. }: Launch) -> Result<(), String> {
        let limits = (self.0.source().arch.limits().or(ArchId::plain(90).limits()))
            .expect("the limits of sm_90 are known");
        let shapes = [("grid", grid, limits.max_grid_dim), ("block", block, limits.max_block_dim)];
        for (noun, size, most) in shapes {
            if size.iter().zip(most).any(|(size, most)| !(1..=most).contains(size)) {
                return Err(format!("the {noun} is {size:?}, outside [1, 1, 1] to {most:?}"));
            }
        }
        let count = |size: [u32; 3]| size.into_iter().fold(1, u32::saturating_mul);
        let most =
            self.directive("maxntid").map_or(u32::MAX, count).min(limits.max_threads_per_block);
        if count(block) > most {
            return Err(format!("the block has {} threads, and the most is {most}", count(block)));
        }
        if let Some(required) = self.required_block().filter(|&required| required != block) {
            return Err(format!("the block is {block:?}, but `.reqntid` demands {required:?}"));
        }
        let shared = self.0.shared.static_bytes + u64::from(shared_bytes);
        let most = limits.max_shared_memory_per_block_optin;
        if shared > most.into() {
            return Err(format!(
                "a block has {shared} bytes of shared memory, and the most is {most}"
            ));
        }
        Ok(())
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.name()).finish()
    }
}
