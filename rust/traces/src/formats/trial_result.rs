//! The result of one trial of Harbor or Terminal-Bench.

use crate::format::*;
use crate::verdicts::{FORMAT, Trial};

/// The exceptions after which Harbor does not count a reward, for results from before it said so.
#[rustfmt::skip]
const VOIDING: &[&str] = &[
    // The environment
    "AddTestsDirError", "AgentSetupTimeoutError", "CancelledError", "DownloadVerifierDirError",
    "DspyImportError", "EnvironmentStartTimeoutError", "GKEExecStreamClosedError",
    "GKEPodNotFoundError", "HealthcheckError", "MemoryLimitExceededError", "MissingExtraError",
    "RuntimeRequestError", "SSHAccessError", "SandboxBuildFailedError",
    "SandboxLikelyOutOfMemoryError", "ServiceOperationsUnsupportedError", "VercelScopeError",
    // The model's provider
    "APIConnectionError", "APIError", "APIResponseValidationError", "AgentAuthenticationError",
    "ApiConnectionClosedError", "ApiConnectionError", "ApiError", "ApiInternalServerError",
    "ApiOverloadedError", "ApiProviderResourceNotFoundError", "ApiRateLimitError",
    "ApiResponseStalledError", "ApiUsageLimitError", "AuthenticationError", "BadRequestError",
    "BudgetExceededError", "InternalServerError", "ModelNotFoundError", "NetworkConnectionError",
    "NotFoundError", "PermissionDeniedError", "RateLimitError", "ServiceUnavailableError",
    "Timeout", "UnknownApiError", "UnprocessableEntityError", "UnsupportedModelParametersError",
    "UnsupportedParamsError",
    // The verifier
    "RegradeError", "RewardFileEmptyError", "RewardFileNotFoundError", "VerifierOutputParseError",
    "VerifierTimeoutError",
];

pub fn is_trial(record: Json<'_>) -> bool {
    let has = |keys: &[&str]| record.members().any(|(key, _)| key.is_any(keys));
    record.get("verifier_result").is_object()
        || has(&["trial_name"]) && has(&["verifier_result", "exception_info", "failure_mode"])
}

fn voids_reward(exception: Json<'_>) -> bool {
    let says = |policy| exception.get(policy).get("has_valid_reward").bool();
    let is_valid = says("policy").or(says("policy_override"));
    is_valid.map_or_else(|| exception.get("exception_type").is_any(VOIDING), |valid| !valid)
}

pub fn trial(result: Json<'_>, found: &Found) -> Trial {
    let mut run = found.new_run(FORMAT, &result.at("agent_info.name").string());
    let steps = || result.get("step_results").items();
    let exceptions = || {
        let all = [result].into_iter().chain(steps()).map(|part| part.get("exception_info"));
        all.filter(|exception| exception.exists())
    };
    let voiding = exceptions().find(|&exception| voids_reward(exception));
    if result.get("reward_valid").bool().unwrap_or(voiding.is_none()) {
        let rewards = result.at("verifier_result.rewards");
        let only = rewards.members().next().filter(|_| rewards.members().count() == 1);
        let resolved = result.get("is_resolved").bool().map(f64::from);
        run.set_score(rewards.get("reward").or(only.unwrap_or_default().1).float().or(resolved));
    }
    let exception = voiding.or_else(|| exceptions().next());
    let named = |it: Json<'_>| it.get("exception_type").label().unwrap_or_else(|| "error".into());
    let failure = result.get("failure_mode").label().filter(|it| it != "unset" && it != "none");
    run.exit_status = exception.map(named).or(failure);

    run.task = result.any(&["task_name", "task_id"]).label();
    run.name = result.get("trial_name").label().unwrap_or_else(|| stem(folder(&found.path)));
    run.note_model(
        result.at("agent_info.model_info.name").or(result.at("config.agent.model_name")),
    );
    run.agent_version = result.at("agent_info.version").label().filter(|it| it != "unknown");
    let first = steps().next().unwrap_or(result);
    run.started = first.at("agent_execution.started_at").or(result.get("agent_started_at")).time();

    let own = result.get("agent_result");
    let of_steps = steps().filter(|_| !own.exists()).map(|step| step.get("agent_result"));
    run.totals = Tokens::of(result, "total_input_tokens", "total_output_tokens");
    for used in of_steps.chain([own]) {
        let (cache_read, cost) = (used.get("n_cache_tokens").int(), used.get("cost_usd").float());
        let tokens = Tokens::of(used, "n_input_tokens", "n_output_tokens");
        run.totals = run.totals.plus(Tokens { cache_read, ..tokens });
        add_cost(&mut run.cost_usd, cost);
    }
    let tests = result.get("parser_results");
    let count = |status| tests.members().filter(|(_, it)| it.is(status)).count() as u32;
    run.submission.tests_passed = tests.is_object().then(|| count("passed"));
    run.submission.tests_failed = tests.is_object().then(|| count("failed"));
    run.links.trial = Some(hash(&[run.name.as_bytes(), result.raw()]));
    Trial { run, steps: steps().filter_map(|step| step.get("step_name").label()).collect() }
}
