//! The sessions that coding agents keep on their users' machines.

pub mod cline;
mod cline_reply;
mod cline_result;
mod cline_screen;
pub mod cline_session;
pub mod companions;
pub mod copilot_cli;
mod copilot_totals;
pub mod cursor;
pub mod cursor_text;
pub mod database;
pub mod droid;
mod ending;
pub mod kimi;
mod kimi_python;
mod neighbours;
pub mod opencode;
mod opencode_database;
mod opencode_session;
pub mod pi;
pub mod qwen_code;
mod session;
pub mod stored_sessions;
mod text;
pub mod vscode_chat;
mod vscode_log;
mod vscode_shown;

pub use session::Log;
