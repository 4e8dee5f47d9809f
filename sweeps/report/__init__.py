"""The report: tables, figures and an audit, all from the records."""
