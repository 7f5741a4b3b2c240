package plan

import "context"

func (pl planner) planRestarts(context.Context, *Plan) {}
