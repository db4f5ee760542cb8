//! What diagnosis measures in runs. Statistics on the measurements are left to the caller.

mod evidence;
mod knowledge;
mod orders;
mod profile;
mod survey;
