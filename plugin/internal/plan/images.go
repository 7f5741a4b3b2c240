package plan

import (
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/report"
)

func checkUnmirrored([]*Addon, addon.Settings) (f report.Findings) { return f }
