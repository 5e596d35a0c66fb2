package template

import (
	"slices"
	"strconv"
	"text/template/parse"

	"steward/manifest/diag"
)

// MaxSize is the limit for a template's own bytes.
const MaxSize = 128 << 10

// docs/repository.md states these limits. They may be raised but never lowered, or an upgrade
// would break a template that is in use.
const (
	// maxVariables and maxFileOutput hold for one template. So does the latter for any one text that it makes.
	maxVariables  = 1000
	maxFileOutput = 4 << 20

	// The rest hold for all the templates of one copy together.
	maxOutput = 16 << 20
	// maxFunctionText bounds what functions such as printf take and give, whether or not it is written.
	maxFunctionText = 32 << 20
	// maxTurns bounds how often the body of a loop or of a template starts.
	maxTurns = 125_000
	// maxSteps bounds the words of those bodies, counted at each start. Any word could compare two long
	// texts, so it counts once more for each longText bytes of the longest that the template has made.
	maxSteps = 2_000_000
	longText = 2 << 10
)

var (
	errFileOutput   = diag.Errorf("", "the template makes more than %d MiB of text", maxFileOutput>>20)
	errOutput       = diag.Errorf("", "the unit's templates make more than %d MiB of text", maxOutput>>20)
	errFunctionText = diag.Errorf("", "the unit's templates pass more than %d MiB of text through functions", maxFunctionText>>20)
	errTurns        = diag.Errorf("use fewer or shorter loops", "the unit's templates take more than %d turns of loops and calls", maxTurns)
	errSteps        = diag.Errorf("use fewer or shorter loops", "the unit's templates take more than %d steps", maxSteps)
)

// usage is what the templates of one copy have used so far.
type usage struct {
	output, functionText, turns, steps int
	// longest is the length of the longest text that the running template has made.
	longest int
}

// countText counts a text that a function takes or gives.
func (u *usage) countText(text string) error {
	u.functionText += len(text)
	u.longest = max(u.longest, len(text))
	switch {
	case len(text) > maxFileOutput:
		return errFileOutput
	case u.functionText > maxFunctionText:
		return errFunctionText
	}
	return nil
}

// checkpoint counts the start of a body with the given number of words. It writes nothing.
func (u *usage) checkpoint(words int) (string, error) {
	u.turns++
	u.steps += words * (1 + u.longest/longText)
	switch {
	case u.turns > maxTurns:
		return "", errTurns
	case u.steps > maxSteps:
		return "", errSteps
	}
	return "", nil
}

// checkpointName is unknown while a file is parsed, so that the file itself cannot call it.
const checkpointName = "checkpoint"

// addCheckpoints starts a body, and the body of each loop in it, with a call of [usage.checkpoint].
//
// text/template cannot be interrupted, and a loop that writes nothing never reaches our code. Nor can the loops
// be judged before they run: {{range 1000000000}} with a {{break}} is how a template says "while".
func addCheckpoints(body *parse.ListNode) {
	words := countWords(body, addCheckpoints)
	at := body.Pos
	call := &parse.CommandNode{NodeType: parse.NodeCommand, Pos: at, Args: []parse.Node{
		parse.NewIdentifier(checkpointName).SetPos(at),
		&parse.NumberNode{NodeType: parse.NodeNumber, Pos: at, IsInt: true, Int64: int64(words), Text: strconv.Itoa(words)},
	}}
	pipe := &parse.PipeNode{NodeType: parse.NodePipe, Pos: at, Cmds: []*parse.CommandNode{call}}
	body.Nodes = slices.Insert(body.Nodes, 0, parse.Node(&parse.ActionNode{NodeType: parse.NodeAction, Pos: at, Pipe: pipe}))
}

// countWords counts the nodes that one pass through node can reach. It leaves the bodies of loops to visitLoop.
func countWords(node parse.Node, visitLoop func(body *parse.ListNode)) int {
	var parts []parse.Node
	switch n := node.(type) {
	case *parse.ListNode:
		if n == nil {
			return 0
		}
		parts = n.Nodes
	case *parse.PipeNode:
		if n == nil {
			return 0
		}
		for _, command := range n.Cmds {
			parts = append(parts, command.Args...)
		}
	case *parse.ActionNode:
		return countWords(n.Pipe, visitLoop)
	case *parse.TemplateNode:
		parts = []parse.Node{n.Pipe}
	case *parse.ChainNode:
		parts = []parse.Node{n.Node}
	case *parse.IfNode:
		parts = []parse.Node{n.Pipe, n.List, n.ElseList}
	case *parse.WithNode:
		parts = []parse.Node{n.Pipe, n.List, n.ElseList}
	case *parse.RangeNode:
		visitLoop(n.List)
		parts = []parse.Node{n.Pipe, n.ElseList}
	}
	words := 1
	for _, part := range parts {
		words += countWords(part, visitLoop)
	}
	return words
}
