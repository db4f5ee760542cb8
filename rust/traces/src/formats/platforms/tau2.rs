//! The results of τ²-bench: one file, or one for the settings and one for each simulation.

use std::path::Path;

use crate::format::*;

pub const FORMAT: &str = "tau2";
const SIMULATIONS: &str = "simulations";

/// With `SPLIT`, a folder's files are read together, since only its results name the agent.
#[derive(Default)]
pub struct Tau2<const SPLIT: bool> {
    agent: Option<String>,
    model: Option<String>,
    domain: Option<String>,
}

fn is_simulation(record: Json<'_>) -> bool {
    let [task, start, reason] = record.pick(["task_id", "start_time", "termination_reason"]);
    task.exists()
        && start.is_text()
        && reason.is_text()
        && super::has_key(record, &["reward_info", "agent_cost"])
        && record.any(&["messages", "ticks"]).is_list()
}

impl<const SPLIT: bool> Format for Tau2<SPLIT> {
    fn recognises(record: Json<'_>) -> bool {
        let (info, first) = (record.get("info"), record.get(SIMULATIONS).first());
        let has_settings = info.get("agent_info").is_object() && info.get("user_info").is_object();
        if SPLIT {
            let is_index = record.get("simulation_index").is_list() && !first.exists();
            return has_settings && is_index || is_simulation(record);
        }
        has_settings || is_simulation(first)
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let (json, info) = (record.json, record.json.get("info"));
        if is_simulation(json) {
            return self.simulation(json, &record.place, found);
        }
        self.agent = info.at("agent_info.implementation").label();
        self.model = info.at("audio_native_config.model").or(info.at("agent_info.llm")).label();
        self.domain = info.at("environment_info.domain_name").label();
        for (index, simulation) in json.get(SIMULATIONS).items().enumerate() {
            self.simulation(simulation, &record.place.within(SIMULATIONS, index), found);
        }
    }

    fn run_folder<'a>(&self, file: &'a Path) -> Option<&'a Path> {
        let home = folder(file);
        let whole = match home.ends_with(SIMULATIONS) {
            true => Some(folder(home)),
            false => (stem(file) == "results").then_some(home),
        };
        whole.filter(|_| SPLIT)
    }
}

impl<const SPLIT: bool> Tau2<SPLIT> {
    fn simulation(&self, json: Json<'_>, place: &Place, found: &mut Found) {
        let mut run = found.new_run(FORMAT, self.agent.as_deref().unwrap_or_default());
        (run.model, run.project) = (self.model.clone(), self.domain.clone());
        run.links.session = json.get("id").label();
        run.set_task(json.get("task_id").label());
        if let Some(trial) = json.get("trial").label() {
            run.name = format!("{}/{trial}", run.name);
        }
        run.started = json.get("start_time").time();
        run.cost_usd = json.get("agent_cost").float();
        let reason = json.get("termination_reason");
        run.exit_status = reason.label();
        // The benchmark leaves such a run out of its rates.
        let reward = json.at("reward_info.reward").float();
        run.set_score(reward.filter(|_| !reason.is("infrastructure_error")));
        let messages = json.get("messages");
        // The harness writes the greeting, and any history that the task sets.
        let preset = messages.items().position(|it| it.get("usage").exists()).unwrap_or(0);
        for (index, said) in messages.items().enumerate() {
            message(&mut run, said, index < preset, &place.within("messages", index));
        }
        if !messages.first().exists() {
            ticks(&mut run, json.get("ticks"), place);
        }
        // Without a total, some replies have no price, and the calls' costs would pass for all.
        if run.cost_usd.is_some() {
            run.share_out_costs();
        }
        found.runs.push(run);
    }
}

fn message(run: &mut Run, message: Json<'_>, is_preset: bool, place: &Place) {
    let [role, content, calls, time] = message.pick(["role", "content", "tool_calls", "timestamp"]);
    if role.is("assistant") {
        if !is_preset {
            run.turn(None, b"").timestamp = time.time();
            add_usage(run, message);
            run.current_turn().into_iter().for_each(|turn| turn.add_to_reply(content));
        }
        add_calls(run, calls, time, place);
    } else if role.is("tool") {
        message.get("tool_messages").items().chain([message]).for_each(|it| result(run, it, time));
    } else if role.is("user") && content.exists() && !content.raw().starts_with(b"###") {
        run.prompt(None, b"", time.time(), content);
    }
}

fn add_usage(run: &mut Run, message: Json<'_>) {
    let [usage, cost, raw] = message.pick(["usage", "cost", "raw_data"]);
    run.note_model(raw.get("model"));
    let Some(turn) = run.current_turn() else { return };
    // Only the provider's own response tells of the cache.
    turn.tokens = turn.tokens.plus(Tokens::of_usage(usage).or(Tokens::of_usage(raw.get("usage"))));
    add_cost(&mut turn.cost_usd, cost.float());
}

fn add_calls(run: &mut Run, calls: Json<'_>, time: Json<'_>, place: &Place) {
    for made in calls.items() {
        let [id, name, arguments] = made.pick(["id", "name", "arguments"]);
        run.current_turn().into_iter().for_each(|turn| turn.add_to_reply(arguments));
        run.call(id.raw(), &name.string(), arguments, place.clone()).timestamp = time.time();
    }
}

fn result(run: &mut Run, message: Json<'_>, sent: Json<'_>) {
    let [id, caller, error, content, time] =
        message.pick(["id", "requestor", "error", "content", "timestamp"]);
    if let Some(call) = (id.exists() && !caller.is("user")).then(|| run.answer(id.raw())).flatten()
    {
        call.settle(Some(error.is_true()), None, content);
        call.ended_at(time.or(sent).time());
    }
}

/// A voice run is cut into moments, in each of which both sides may say a few words.
fn ticks(run: &mut Run, ticks: Json<'_>, place: &Place) {
    let (mut heard, mut heard_at, mut spoken) = (String::new(), None, String::new());
    let end_turn = |run: &mut Run, spoken: &mut String| {
        run.current_turn().into_iter().for_each(|turn| turn.add_to_reply(&**spoken));
        spoken.clear();
        run.end_turn();
    };
    for (index, tick) in ticks.items().enumerate() {
        let [time, own, users, calls, results] = tick.pick([
            "timestamp",
            "agent_chunk",
            "user_chunk",
            "agent_tool_calls",
            "agent_tool_results",
        ]);
        let (words, has_calls) = (users.get("content").string(), calls.first().exists());
        heard_at = heard_at.or(time.time().filter(|_| !words.is_empty()));
        heard.push_str(&words);
        let speaks = has_calls || !own.get("content").raw().is_empty();
        if speaks && !heard.is_empty() && (has_calls || words.is_empty()) {
            run.prompt(None, b"", heard_at.take(), &*std::mem::take(&mut heard));
            end_turn(run, &mut spoken);
        }
        if speaks && run.current_turn().is_none() {
            run.turn(None, b"").timestamp = time.time();
        }
        if run.current_turn().is_some() {
            add_usage(run, own);
            spoken.push_str(&own.get("content").string());
        } else {
            run.besides = run.besides.plus(Tokens::of_usage(own.get("usage")));
        }
        add_calls(run, calls, time, &place.within("ticks", index));
        results.items().for_each(|it| result(run, it, time));
        if results.first().exists() {
            end_turn(run, &mut spoken);
        }
    }
    end_turn(run, &mut spoken);
}
