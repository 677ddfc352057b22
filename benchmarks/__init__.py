"""tfwizard beside its peers. docs/performance.md gives the methods and the figures."""
