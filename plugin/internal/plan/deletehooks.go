package plan

import "context"

func (pl planner) planDeleteHooks(context.Context, *Plan) {}
