"""From the policies to a plan: budgets, order days, linked series and projected stock."""
