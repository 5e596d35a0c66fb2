package template

import (
	"bytes"
	"slices"
	"strconv"
	"text/template/parse"

	"steward/manifest/diag"
	"steward/manifest/metadata"
)

import gotemplate "text/template"

// analyzer finds out, without running a template, which fields of the scope it reads. It also finds the faults
// that a dry run could miss because they are in a branch that it does not take.
type analyzer struct {
	path   string
	data   []byte
	parsed *gotemplate.Template

	uses Uses
	// holdsScope has the variables, and the defined templates, that may be given the scope itself.
	holdsScope map[string]bool
	visits     map[string]visit
	// fault is the first that has been found.
	fault *Error
}

// visit is how far the analysis of a defined template has come.
type visit int

const (
	unvisited visit = iota
	visiting
	visited
)

// bindings says whether . and $ may be the scope at some place in a template.
type bindings struct{ dotIsScope, dollarIsScope bool }

func analyze(path string, data []byte, parsed *gotemplate.Template) (Uses, *Error) {
	a := analyzer{path: path, data: data, parsed: parsed, holdsScope: map[string]bool{}, visits: map[string]visit{}}
	a.call(parsed.Root, rootName, true)
	return a.uses, a.fault
}

// call analyzes a defined template when it is first called, and again when it is first given the scope.
func (a *analyzer) call(at parse.Node, name string, withScope bool) {
	called := a.parsed.Lookup(name)
	switch {
	case called == nil || called.Tree == nil:
		a.fail(at, "", "no template "+strconv.Quote(name)+" is defined")
	case a.visits[name] == visiting:
		a.fail(at, "use range", "template "+strconv.Quote(name)+" calls itself")
	case a.visits[name] == unvisited || withScope && !a.holdsScope[name]:
		a.visits[name] = visiting
		a.holdsScope[name] = withScope
		a.list(called.Root, bindings{dotIsScope: withScope, dollarIsScope: withScope})
		a.visits[name] = visited
	}
}

func (a *analyzer) list(list *parse.ListNode, b bindings) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		switch n := node.(type) {
		case *parse.ActionNode:
			isScope := a.pipe(n.Pipe, b)
			if isScope && len(n.Pipe.Decl) == 0 { // The whole scope is written out.
				a.uses.Unit = true
				a.uses.Addresses = true
				a.uses.Metadata.All = true
			}
		case *parse.IfNode:
			a.pipe(n.Pipe, b)
			a.list(n.List, b)
			a.list(n.ElseList, b)
		case *parse.WithNode:
			isScope := a.pipe(n.Pipe, b)
			a.list(n.List, bindings{dotIsScope: isScope, dollarIsScope: b.dollarIsScope})
			a.list(n.ElseList, b)
		case *parse.RangeNode:
			a.pipe(n.Pipe, b)
			a.list(n.List, bindings{dollarIsScope: b.dollarIsScope})
			a.list(n.ElseList, b)
		case *parse.TemplateNode:
			isScope := a.pipe(n.Pipe, b)
			a.call(n, n.Name, isScope)
		}
	}
}

// pipe analyzes a pipeline, and reports whether its value may be the scope itself.
func (a *analyzer) pipe(pipe *parse.PipeNode, b bindings) (isScope bool) {
	if pipe == nil {
		return false
	}
	for _, command := range pipe.Cmds {
		a.useMetadata(command.Args)
		for _, word := range command.Args {
			isScope = a.word(word, b) || isScope
		}
	}
	if isScope && (len(pipe.Cmds) > 1 || len(pipe.Cmds[0].Args) > 1) { // A function gets the whole scope.
		a.uses.Metadata.All = true
	}
	if isScope {
		for _, variable := range pipe.Decl {
			a.holdsScope[variable.Ident[0]] = true
		}
	}
	return isScope
}

// word analyzes one word of a command, and reports whether its value may be the scope itself.
func (a *analyzer) word(node parse.Node, b bindings) (isScope bool) {
	switch n := node.(type) {
	case *parse.PipeNode:
		return a.pipe(n, b)
	case *parse.DotNode:
		return b.dotIsScope
	case *parse.IdentifierNode:
		if n.Ident == "discover" {
			a.uses.Discover = true
		}
		if n.Ident == "hasRole" {
			a.useField("Roles")
		}
	case *parse.FieldNode:
		if b.dotIsScope {
			a.useField(n.Ident[0])
			a.checkField(n, n.Ident[0])
		}
	case *parse.ChainNode:
		if a.word(n.Node, b) {
			a.useField(n.Field[0])
		}
	case *parse.VariableNode:
		return a.variable(n, b)
	}
	return false
}

func (a *analyzer) variable(n *parse.VariableNode, b bindings) (isScope bool) {
	name, fields := n.Ident[0], n.Ident[1:]
	holdsScope := name == "$" && b.dollarIsScope || a.holdsScope[name]
	if !holdsScope || len(fields) == 0 {
		return holdsScope
	}
	a.useField(fields[0])
	if name == "$" { // Another variable's name may be used again for something else.
		a.checkField(n, fields[0])
	}
	return false
}

// useMetadata notes what a command's words read of the metadata. Nothing but the scope has a field of that
// name, so it does not matter what the field is taken from.
func (a *analyzer) useMetadata(words []parse.Node) {
	use := &a.uses.Metadata
	for position, word := range words {
		fields := fieldsOf(word)
		i := slices.Index(fields, "Metadata")
		if i < 0 {
			continue
		}
		if i+1 < len(fields) {
			use.Keys = append(use.Keys, fields[i+1])
		} else if key, named := indexedKey(words); named && position == 1 {
			use.Keys = append(use.Keys, key)
		} else {
			use.All = true
		}
	}
}

func fieldsOf(word parse.Node) []string {
	switch n := word.(type) {
	case *parse.FieldNode:
		return n.Ident
	case *parse.VariableNode:
		return n.Ident[1:]
	case *parse.ChainNode:
		return n.Field
	}
	return nil
}

// indexedKey returns KEY if the words are those of `index MAP "KEY"`.
func indexedKey(words []parse.Node) (key string, named bool) {
	if len(words) != 3 {
		return "", false
	}
	function, isFunction := words[0].(*parse.IdentifierNode)
	text, isText := words[2].(*parse.StringNode)
	if !isFunction || function.Ident != "index" || !isText {
		return "", false
	}
	return text.Text, true
}

func (a *analyzer) useField(field string) {
	switch field {
	case "Unit":
		a.uses.Unit = true
	case "Instance":
		a.uses.Instance = true
	case "Port":
		a.uses.Port = true
	case "Addresses":
		a.uses.Addresses = true
	case "Env":
		a.uses.Env = true
	case "Roles":
		a.uses.Roles = true
		a.uses.Metadata.Keys = append(a.uses.Metadata.Keys, metadata.RoleKey)
	}
}

func (a *analyzer) checkField(at parse.Node, field string) {
	if !slices.Contains(scopeFields, field) {
		a.fail(at, diag.DidYouMean(field, scopeFields, diag.OneOf(scopeFields)), "unknown field "+strconv.Quote(field))
	}
}

func (a *analyzer) fail(at parse.Node, hint, message string) {
	if a.fault == nil {
		line := 1 + bytes.Count(a.data[:at.Position()], []byte("\n"))
		a.fault = &Error{Path: a.path, Line: line, Message: message, Hint: hint}
	}
}
