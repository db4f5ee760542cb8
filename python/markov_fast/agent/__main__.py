from markov_fast.agent.command import main

main(prog_name="markov")
