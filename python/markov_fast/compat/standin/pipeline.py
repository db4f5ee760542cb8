"""From calls and verdicts to metrics, figures and reports, in one call."""

import math
import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from markov_fast._files import write_text
from markov_fast.compat import _write_ups
from markov_fast.compat._fitted import Fitted
from markov_fast.compat._labelling import Labelling
from markov_fast.compat._sequences import Sequences, in_order
from markov_fast.compat._series import Floats, column, has_column, verdicts
from markov_fast.compat.standin.transitions import apply_classify

_ITEMS = "the frame of items"


class MarkovAnalysisPipeline:
    """Fits a chain to each variant, draws it into `output_dir` and reports in `analysis_dir`.

    Args:
        classify_fn: A function of `(tool_name, target)`, or a `markov_fast.Taxonomy`.
        states: The rows and columns of every matrix. Expected steps start from the first.
        colors: By state or by variant.
        variant_order: Variants that are not listed follow, sorted.
        cluster_definitions: `{name: states}`.
        delta_pairs: `(a, b, title)`, each drawn as P[b] − P[a].
        note_map: `{variant: text}`, for the findings.
        item_id_col: The key of a trace, in both frames. "trace_id" keeps repeated runs apart.
    """

    def __init__(
        self,
        classify_fn: Labelling,
        states: Iterable[Any],
        output_dir: str | os.PathLike[str],
        analysis_dir: str | os.PathLike[str],
        colors: Mapping[Any, Any] | None = None,
        variant_order: Iterable[Any] | None = None,
        cluster_definitions: Mapping[Any, Iterable[Any]] | None = None,
        delta_pairs: Iterable[Sequence[Any]] | None = None,
        note_map: Mapping[Any, str] | None = None,
        enable_sankey: bool = True,
        tool_name_col: Hashable = "tool_name",
        target_col: Hashable = "tool_target",
        item_id_col: Hashable = "item_id",
    ) -> None:
        self.classify_fn = classify_fn
        self.states = list(states)
        self.output_dir = Path(output_dir)
        self.analysis_dir = Path(analysis_dir)
        self.colors = {} if colors is None else colors
        self.variant_order = [] if variant_order is None else list(variant_order)
        self.cluster_definitions = {
            name: [members] if isinstance(members, str) else list(members)
            for name, members in (cluster_definitions or {}).items()
        }
        self.delta_pairs = [] if delta_pairs is None else list(delta_pairs)
        self.note_map = {} if note_map is None else note_map
        self.enable_sankey = enable_sankey
        self.tool_name_col = tool_name_col
        self.target_col = target_col
        self.item_id_col = item_id_col

    def run(self, tools: pd.DataFrame, items: pd.DataFrame) -> dict[str, Any]:
        """Writes every file, and returns `classified_df` and the metrics by variant."""
        results, fits = self._measure(tools, items)
        deltas = [
            (str(title[0]) if title else f"{b} − {a}", f"{b} − {a}", fits[b].P - fits[a].P)
            for a, b, *title in self.delta_pairs
            if a in fits and b in fits
        ]
        for folder in (self.output_dir, self.analysis_dir):
            folder.mkdir(parents=True, exist_ok=True)
        self._draw(results, fits, deltas, items)
        findings = _write_ups.findings(
            results, fits, self.states, deltas, self.note_map, self.item_id_col
        )
        write_text(self.analysis_dir / "markov-findings.md", findings)
        verification = _write_ups.verification(fits, len(tools))
        write_text(self.analysis_dir / "verification-report.md", verification)
        return results

    def _measure(
        self, tools: pd.DataFrame, items: pd.DataFrame
    ) -> tuple[dict[str, Any], dict[Any, Fitted]]:
        classified = apply_classify(
            tools, self.classify_fn, None, self.tool_name_col, self.target_col
        )
        traces = Sequences.of(classified, self.item_id_col).by_variant()
        of_rows = column(items, "variant", _ITEMS).to_numpy(dtype=object)
        rates = pd.Series(verdicts(items)).groupby(of_rows, sort=False).mean().to_dict()
        variants = in_order([*traces, *rates], self.variant_order)
        fits = {
            name: Fitted.of(traces[name], items, self.states, name, self.item_id_col)
            for name in variants
            if name in traces
        }
        clusters = self.cluster_definitions
        results = {
            "classified_df": classified,
            "count_matrices": {name: fit.counts for name, fit in fits.items()},
            "p_matrices": {name: fit.P for name, fit in fits.items()},
            "expected_steps": {name: fit.expected_steps for name, fit in fits.items()},
            "p_success": {name: rates.get(name, math.nan) for name in variants},
            "amplification": {name: fit.amplification for name, fit in fits.items()},
            "cluster_pct": {name: fit.cluster_pct(clusters) for name, fit in fits.items()},
            "thrash": {name: fit.thrash() for name, fit in fits.items()},
        }
        return results, fits

    def _draw(
        self,
        results: Mapping[str, Any],
        fits: Mapping[Any, Fitted],
        deltas: Sequence[tuple[str, str, Floats]],
        items: pd.DataFrame,
    ) -> None:
        from markov_fast.compat._drawing import canvas, charts, flows, grids

        folder, states = self.output_dir, self.states
        colors = canvas.palette(results["p_success"], self.colors)
        matrices = [(str(name), fit.P) for name, fit in fits.items()]
        grids.probabilities(folder / "transition-probability-matrix", matrices, states)
        grids.changes(folder / "intervention-delta", deltas, states)
        charts.outlook(folder / "fundamental-matrix-analysis", results, states, colors)
        charts.visits(folder / "loop-amplification", results["amplification"], states, colors)
        cluster = next(iter(self.cluster_definitions), None)
        points = self._context_points(fits, items, cluster)
        charts.context(folder / "context-window-impact", points, cluster, colors)
        if self.enable_sankey:
            flows.draw_all(folder, results["count_matrices"], states, self.colors)

    def _context_points(
        self, fits: Mapping[Any, Fitted], items: pd.DataFrame, cluster: object
    ) -> dict[Any, Floats]:
        """By variant, a row for each item row: its tokens, and the cluster's share of its trace."""
        if cluster is None or not has_column(items, "total_tokens"):
            return {}
        given = pd.to_numeric(column(items, "total_tokens").astype(object), errors="coerce")
        tokens = given.to_numpy(np.float64, na_value=np.nan)
        keys = column(items, self.item_id_col, _ITEMS).to_numpy(dtype=object)
        points = {}
        for name, fit in fits.items():
            traces, rows = fit.traces, column(items, "variant").isin([name]).to_numpy()
            shares = 100 * traces.count_in(self.cluster_definitions[cluster]) / traces.lengths
            by_key = pd.Series(shares, pd.Index(traces.keys, dtype=object))
            found = by_key.reindex(pd.Index(keys[rows], dtype=object))
            pairs = np.column_stack([tokens[rows], found])
            if len(known := pairs[np.isfinite(pairs).all(axis=1)]):
                points[name] = known
        return points
