//! One person's machines, joined through a folder.

mod files;
mod machines;
mod random_order;
mod setup;
mod travel;
