package plan

import (
	"context"

	"example.com/kubectl-addons/plugin/internal/report"
)

func (pl planner) checkFacts(context.Context, []*Addon) (f report.Findings) { return f }
