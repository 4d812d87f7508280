//! Replays a capture from a GPU, altered copies of it, and small ones that are written here.

mod damage;
mod file;
mod fuzz;
mod recorded;
mod steps;
mod weights;
