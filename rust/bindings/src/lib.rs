//! `markov_fast._core`: converts between Python and the other crates, and does nothing else.

mod archive;
mod arrow;
mod audit;
mod border;
mod chain;
mod converting;
mod cost;
mod engine;
mod find;
mod gauge;
mod guard;
mod loading;
mod monitor;
mod resample;
mod route;
mod show;
mod standin;
mod store;
mod subjects;
mod tables;
mod taxonomy;
mod text;
mod trend;
mod view;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        crate::audit::register(module)?;
        crate::cost::register(module)?;
        crate::find::register(module)?;
        crate::guard::register(module)?;
        crate::trend::register(module)?;
        crate::show::register(module)?;
        crate::subjects::register(module)?;
        Ok(())
    }

    #[pymodule_export]
    use crate::chain::PySolver;
    #[pymodule_export]
    use crate::resample::{PyDraws, PyTaskSample, shuffled};
    #[pymodule_export]
    use crate::standin::{classify_rows, distinct_rows, journal_runs};
    #[pymodule_export]
    use crate::tables::{conversion_note, decode, read_table};
    #[pymodule_export]
    use crate::{archive::PyArchive, arrow::PyTable, engine::work, loading::count, loading::load};
    #[pymodule_export]
    use crate::{converting::load_in_windows, gauge::shared_seconds};
    #[pymodule_export]
    use crate::{monitor::PyMonitor, view::PyView};

    #[pymodule_export]
    const FORMAT_VERSION: u32 = markov_sources::FORMAT_VERSION;

    #[pymodule_export]
    use crate::route::{PyDecision, PyExamples, PyRouter};
    #[pymodule_export]
    use crate::taxonomy::PyClassifier;
    #[pymodule_export]
    use crate::text::{is_quoting, masked, set_quoting};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const DEBUG_BUILD: bool = cfg!(debug_assertions);
}
