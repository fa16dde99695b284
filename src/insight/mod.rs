//! Questions about a run: what matched, what did not, and why. Each is answered by jobs, on demand.

mod account;
mod changes;
mod check;
mod counted_rows;
mod inquiry;
mod near_misses;
mod profile;
mod suggest;
mod trace;
mod views;

pub(crate) use account::{Account, Share};
pub(crate) use changes::RowChanges;
pub(crate) use check::{check, with_likely_keys, wrong_keys};
pub(crate) use counted_rows::{by_emptiness, stands_for_rows};
pub(crate) use inquiry::Inquiry;
pub(crate) use near_misses::{NearMiss, spelt_out};
pub(crate) use profile::Profile;
pub(crate) use suggest::{Suggestion, suggest_keys};
pub(crate) use trace::Trace;
pub(crate) use views::{Direction, RowSort, Search};
