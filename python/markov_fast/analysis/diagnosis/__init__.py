"""What a variant's runs waste steps on, and what to change. docs/diagnosis.md has the rules."""
