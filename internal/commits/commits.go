// Package commits gives the leader, the agent and the API one validated reading of each commit.
package commits

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/diag"
	"steward/manifest/template"
)

// maxErrors keeps a rejection small enough for the head, which every machine watches.
const maxErrors = 200

// Commit is one commit as steward reads it.
type Commit struct {
	ID, Subject, Message string
	Time                 time.Time
	// Repo is nil if the commit cannot be read, and Errors then says why. [Commit.Rejections] has the other
	// causes to reject one.
	Repo   *manifest.Repo
	Errors []record.Reason
	// Needs has the features that a machine must support to read it.
	Needs record.Features
}

// Of describes a commit by what [manifest.Load] made of its tree.
func Of(id string, repo *manifest.Repo, problems diag.Problems) *Commit {
	if repo == nil {
		// Objections are left out, since the accepted commit may excuse them.
		errors := slices.DeleteFunc(problems.Errors(), func(p diag.Problem) bool { return p.Objection })
		return &Commit{ID: id, Errors: reasonsOf(errors)}
	}
	return &Commit{ID: id, Repo: repo, Needs: NeedsOf(repo)}
}

// Rejections says why the commit may not follow the accepted one, which is nil if there is none or it is not at hand.
func (c *Commit) Rejections(accepted *Commit) []record.Reason {
	if c.Repo == nil {
		return c.Errors
	}
	return reasonsOf(c.Repo.Objections(accepted.Valid().Excuses()))
}

// WithQuotes returns the reasons that are stored for the commit's rejection, with the messages that the store
// leaves out. A nil commit adds none.
func (c *Commit) WithQuotes(stored []record.Reason) []record.Reason {
	switch {
	case c == nil:
		return stored
	case c.Repo == nil:
		return c.Errors
	}
	var paths []string
	for _, reason := range stored {
		paths = append(paths, reason.At.Path)
	}
	quoted := reasonsOf(c.Repo.ObjectionsIn(paths))
	if len(quoted) == 0 {
		return stored
	}
	// The count of those that are not listed covers other files too.
	if last := stored[len(stored)-1]; last.Code == record.MoreErrors {
		return append(quoted[:min(len(quoted), maxErrors)], last)
	}
	return quoted
}

// NeedsOf lists the features that a machine must support to read a repository.
func NeedsOf(repo *manifest.Repo) record.Features {
	return withSyntax(record.OptionFeatures(repo.OptionsUsed()), repo.SyntaxUsed())
}

func withSyntax(features record.Features, syntaxes []manifest.Syntax) record.Features {
	for _, syntax := range syntaxes {
		features = features.With(record.Feature(syntax))
	}
	return features
}

// Supported lists the features of this release.
func Supported() record.Features {
	return withSyntax(record.OptionFeatures(manifest.OptionNames()), manifest.Syntaxes()).With(record.AdmitsHosts).With(record.AnswersLogs).With(record.ComparesSecrets).With(record.Compression).With(record.DrainsAndStops).With(record.Graces).With(record.KeepsOutcomes).With(record.OrderlyShutdown).With(record.PinnedInputs).With(record.RunsJobs)
}

func reasonsOf(errors diag.Problems) []record.Reason {
	var reasons []record.Reason
	for _, p := range errors[:min(len(errors), maxErrors)] {
		reason := record.Reason{Code: record.InvalidFile, At: p.Position, Quote: p.Message}
		if p.Hint != "" {
			reason.Quote += "\nhint: " + p.Hint
		}
		reasons = append(reasons, reason)
	}
	if more := len(errors) - maxErrors; more > 0 {
		reasons = append(reasons, record.Reason{Code: record.MoreErrors, Count: more})
	}
	return reasons
}

// Valid is the commit's repository. It is nil if the commit is rejected, or is itself nil.
func (c *Commit) Valid() *manifest.Repo {
	if c == nil {
		return nil
	}
	return c.Repo
}

// Find renders a copy for its machine, or returns nil if no commit gives the hash that the leader
// got. It tries the accepted commit first, which usually does and is already read.
func Find(c record.Copy, machine manifest.Machine, accepted string, read func(id string) *manifest.Repo) *manifest.Content {
	for _, id := range slices.Compact([]string{cmp.Or(accepted, c.Commit), c.Commit}) {
		repo := read(id)
		if u := repo.Unit(c.Unit); u != nil {
			if content := repo.Render(u, machine); content.Hash == c.Hash {
				return &content
			}
		}
	}
	return nil
}

// Expand fills in a copy's templates as its assignment has them, or says why it cannot.
func Expand(content *manifest.Content, in template.Surroundings) ([]manifest.Shipped, record.Reason) {
	shipped, err := content.Expand(in)
	if err == nil {
		return shipped, record.Reason{}
	}
	reason := record.Reason{Code: record.TemplateFails, At: diag.Position{Path: content.Name}, Quote: err.Error()}
	if failed, is := errors.AsType[*template.Error](err); is {
		reason.At = failed.Problem().Position
		reason.Quote = diag.Printable(diag.Clip(diag.Error{Message: failed.Message, Hint: failed.Hint}.Error()))
	}
	return nil, reason
}

// Surroundings is what a copy's templates can know of its machine's assignment.
func Surroundings(machine string, assignment record.Assignment, c record.Copy, content *manifest.Content) template.Surroundings {
	in := template.Surroundings{Machine: machine, Metadata: assignment.MetadataOf(c), Port: c.Port, Addresses: map[string][]template.Address{}}
	for _, glob := range content.Discover {
		in.Addresses[glob] = assignment.AddressesOf(c)[glob]
	}
	return in
}
