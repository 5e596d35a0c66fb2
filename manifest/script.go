package manifest

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"

	"steward/manifest/diag"
)

// meterName is unknown while a template is parsed, so that only the calls added here can use it.
const meterName = "meter"

// script is a parsed template that counts its own steps: text/template cannot be interrupted otherwise.
type script struct {
	*template.Template
	path string
	data []byte

	uses      map[string]bool // the fields of the scope, and the functions
	longest   int             // of its quoted texts
	variables int
	// roots holds the variables and defined templates that may get the scope itself.
	roots map[string]bool
	// surveyed says of each template whether its survey is complete.
	surveyed map[string]bool
	fault    *diag.Problem
}

const scriptName = "file"

func parseScript(path string, data []byte) (*script, *diag.Problem) {
	s := &script{path: path, data: data, variables: bytes.Count(data, []byte(":=")), uses: map[string]bool{}, roots: map[string]bool{}, surveyed: map[string]bool{}}
	if len(data) > maxTemplateSize || s.variables > maxVariables {
		return nil, s.problem(diag.Errorf("", "a template is limited to %d KiB and %d variables", maxTemplateSize>>10, maxVariables))
	}
	var err error
	if s.Template, err = template.New(scriptName).Option("missingkey=error").Funcs(new(expansion).functions()).Parse(string(data)); err != nil {
		return nil, s.problem(err)
	}
	s.surveyTemplate(s.Root, scriptName, true)
	return s, s.fault
}

func (s *script) discovers() bool { return s.uses["Addresses"] || s.uses["discover"] }

// body is a template or the inside of a loop, as far as it has been surveyed.
type body struct {
	words, loops int
	// dotIsRoot and dollarIsRoot say whether . and $ are the scope.
	dotIsRoot, dollarIsRoot bool
}

func (s *script) surveyTemplate(call parse.Node, name string, root bool) {
	done, entered := s.surveyed[name]
	switch t := s.Lookup(name); {
	case t == nil || t.Tree == nil:
		s.fail(call, "", "no template "+strconv.Quote(name)+" is defined")
	case entered && !done:
		s.fail(call, "use range", "template "+strconv.Quote(name)+" calls itself")
	case !entered || root && !s.roots[name]:
		s.surveyed[name], s.roots[name] = false, root
		s.surveyBody(t.Root, body{dotIsRoot: root, dollarIsRoot: root})
		s.surveyed[name] = true
	}
}

// surveyBody makes a body start with a call of the meter. A second survey of it finds that in place.
func (s *script) surveyBody(list *parse.ListNode, b body) {
	metered := len(list.Nodes) > 0 && isMeter(list.Nodes[0])
	if s.survey(list, &b); metered {
		return
	}
	number := func(n int) parse.Node {
		return &parse.NumberNode{NodeType: parse.NodeNumber, Pos: list.Pos, IsInt: true, Int64: int64(n), Text: strconv.Itoa(n)}
	}
	// The call itself has its cost, and a variable is found by a search through all of them.
	words := (16 + b.words) * (1 + s.variables/32)
	call := &parse.CommandNode{NodeType: parse.NodeCommand, Pos: list.Pos, Args: []parse.Node{parse.NewIdentifier(meterName).SetPos(list.Pos), number(words), number(b.loops)}}
	pipe := &parse.PipeNode{NodeType: parse.NodePipe, Pos: list.Pos, Cmds: []*parse.CommandNode{call}}
	list.Nodes = slices.Insert(list.Nodes, 0, parse.Node(&parse.ActionNode{NodeType: parse.NodeAction, Pos: list.Pos, Pipe: pipe}))
}

func isMeter(node parse.Node) bool {
	action, ok := node.(*parse.ActionNode)
	return ok && strings.HasPrefix(action.String(), "{{"+meterName+" ")
}

// survey notes what a node uses and costs, and says whether its value may be the scope itself.
func (s *script) survey(node parse.Node, b *body) (root bool) {
	b.words++
	switch n := node.(type) {
	case *parse.ListNode:
		if n != nil {
			for _, inner := range n.Nodes {
				s.survey(inner, b)
			}
		}
	case *parse.ActionNode:
		if s.survey(n.Pipe, b) && len(n.Pipe.Decl) == 0 { // the whole scope is written out
			s.uses["Unit"], s.uses["Addresses"] = true, true
		}
	case *parse.PipeNode:
		return n != nil && s.surveyPipe(n, b)
	case *parse.IfNode:
		s.survey(n.Pipe, b)
		s.survey(n.List, b)
		s.survey(n.ElseList, b)
	case *parse.WithNode:
		outer := b.dotIsRoot
		b.dotIsRoot = s.survey(n.Pipe, b)
		s.survey(n.List, b)
		b.dotIsRoot = outer
		s.survey(n.ElseList, b)
	case *parse.RangeNode:
		b.loops++
		s.survey(n.Pipe, b)
		s.surveyBody(n.List, body{dollarIsRoot: b.dollarIsRoot})
		s.survey(n.ElseList, b)
	case *parse.TemplateNode:
		b.words += len(n.Name) >> 8
		s.surveyTemplate(n, n.Name, s.survey(n.Pipe, b))
	default:
		return s.surveyWord(node, b)
	}
	return false
}

func (s *script) surveyPipe(pipe *parse.PipeNode, b *body) (root bool) {
	for _, command := range pipe.Cmds {
		for _, word := range command.Args {
			root = s.survey(word, b) || root
		}
	}
	for _, variable := range pipe.Decl {
		s.roots[variable.Ident[0]] = s.roots[variable.Ident[0]] || root
	}
	return root
}

func (s *script) surveyWord(node parse.Node, b *body) (root bool) {
	var fields []string
	switch n := node.(type) {
	case *parse.DotNode:
		root = b.dotIsRoot
	case *parse.FieldNode:
		root, fields = b.dotIsRoot, n.Ident
	case *parse.VariableNode:
		root, fields = n.Ident[0] == "$" && b.dollarIsRoot || s.roots[n.Ident[0]], n.Ident[1:]
		s.longest = max(s.longest, len(n.Ident[0]))
	case *parse.ChainNode:
		root, fields = s.survey(n.Node, b), n.Field
	case *parse.IdentifierNode:
		b.words += 2 // a call goes through reflection
		s.uses[n.Ident] = true
	case *parse.StringNode:
		s.longest = max(s.longest, len(n.Text))
	}
	if root && len(fields) > 0 {
		// The trial cannot find a misspelling in a branch that it does not take. Variables may be reused for other things.
		_, direct := node.(*parse.FieldNode)
		if s.uses[fields[0]] = true; !slices.Contains(scopeFields, fields[0]) && (direct || strings.HasPrefix(node.String(), "$.")) {
			s.fail(node, diag.DidYouMean(fields[0], scopeFields, diag.OneOf(scopeFields)), "unknown field "+strconv.Quote(fields[0]))
		}
	}
	return root && len(fields) == 0
}

func (s *script) fail(node parse.Node, hint, message string) {
	if s.fault == nil {
		line := 1 + bytes.Count(s.data[:node.Position()], []byte("\n"))
		s.fault = &diag.Problem{Position: diag.Position{Path: s.path, Line: line}, Message: message, Hint: hint}
	}
}

var templateError = regexp.MustCompile(`(?s)^template: ` + scriptName + `:(\d+)(?::\d+)?: (?:executing ".*?" )?(.*)`)

// problem takes the line out of an error of text/template.
func (s *script) problem(err error) *diag.Problem {
	p := &diag.Problem{Position: diag.Position{Path: s.path}, Message: err.Error()}
	if parts := templateError.FindStringSubmatch(diag.Clip(p.Message)); parts != nil {
		p.Line, _ = strconv.Atoi(parts[1]) // the pattern admits only numbers
		p.Message = strings.NewReplacer("manifest.", "", " at "+scriptName+":", " on line ").Replace(parts[2])
	}
	if h, ok := errors.AsType[diag.Error](err); ok {
		p.Message, p.Hint = h.Message, h.Hint
	}
	return p
}
