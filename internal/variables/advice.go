package variables

// EnvironmentAdvice is the way out for a variable that would have to be more than text.
const EnvironmentAdvice = "A variable can only be text. What changes the shape of objects differs by environment, and is settled by `vendor`: " +
	"write the value itself in `values` or `patches`, under `environments` where it differs"

// HolePrefix begins the name of a placeholder: a mention that stands for a hole while an addon is being vendored.
const HolePrefix = "kubectl_addons_hole_"
