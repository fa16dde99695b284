//! The same plan on Apache Spark: lowered to SQL in one place, and run through Spark Connect.

mod address;
#[cfg_attr(not(feature = "spark"), path = "no_client.rs")]
mod client;
mod conditions;
mod execute;

mod link;
mod lower;
mod pages;
mod read;
mod sample;
mod script;
mod sql;
mod write;

pub use address::Cluster;
pub use client::close_connections;
pub use execute::execute;
pub use script::script;
