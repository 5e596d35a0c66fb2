package page

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
)

var screenshots = flag.String("screenshots", "", "save pictures of the page in this `folder`")

// site serves the page of a status that the test can change.
type site struct {
	url    string
	status atomic.Pointer[view.Status]
	down   atomic.Bool
}

func serve(t *testing.T, status view.Status) *site { return serveWith(t, status, "") }

func serveWith(t *testing.T, status view.Status, token string) *site {
	s := new(site)
	s.set(status)
	handler := Handler(func(context.Context) view.Status { return *s.status.Load() }, token)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.down.Load() {
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL + "/"
	return s
}

func (s *site) set(status view.Status) { s.status.Store(&status) }

func TestInBrowser(t *testing.T) {
	shared := startBrowser(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *browser)
	}{
		{"markup stays text", markupStaysText}, {"filters", filters}, {"an update keeps the reader's place", updateKeepsPlace},
		{"lost connection", lostConnection}, {"1,000 machines", thousandMachines}, {"layouts", layouts}, {"token", tokenPrompt},
	} {
		t.Run(test.name, func(t *testing.T) {
			shared.t, shared.complaints = t, nil
			test.run(t, shared)
		})
	}
}

func markupStaysText(t *testing.T, b *browser) {
	markup := func(place string) string {
		return "</li><img src=x onerror=window.ran=1><script>window.ran=1</script>&amp;" + place
	}
	s := troubled()
	s.Subject, s.Unplaced[0].Cause = markup("subject"), saying(markup("unplaced"))
	s.Notices = append(s.Notices, view.Notice{Verdict: view.CannotFetch, Worded: words.Of(saying(markup("fetch")))})
	const note = "a and b disagree on x: do not `resume`"
	pause(&s, markup("pause")+note)
	s.Machines[0].Metadata["note"] = markup("metadata")
	s.Machines[0].Problems = view.ProblemsOf([]record.Reason{saying(markup("problem"))})
	unsettle(&s, "web-1", "app@1.service", record.Failed, saying(markup("reason")))
	b.open(serve(t, s).url)
	b.eval("document.querySelectorAll('details').forEach(d => d.open = true)")
	for _, place := range []string{"subject", "fetch", "unplaced", "pause", "metadata", "problem", "reason"} {
		b.shows(markup(place))
	}
	b.shows(note)
	b.await("[...document.querySelectorAll('code')].every(c => c.textContent !== 'resume')")
	b.await("!window.ran && document.images.length === 1 && document.scripts.length === 1")
}

func filters(t *testing.T, b *browser) {
	b.open(serve(t, troubled()).url)
	b.lists("h3", "work-1 work-2 web-2 db-1 web-1 web-3")
	b.press("/", "P", "o", "s", "t")
	b.lists("h3, .copies .marked, .unplaced b", "db-1 postgres.service")
	b.filter("zone=b app@")
	b.lists("h3, .copies .marked", "web-1 app@1.service web-3 app@3.service app@4.service")
	b.filter("gpu")
	b.lists("h3, .unplaced b", "train.service")
	b.shows("Nothing matches.")

	b.filter("service")
	b.press("Tab", " ")
	const problems = "train.service work-1 mail.service work-2 agent.service queue@3.service web-2 app@2.service"
	b.lists("h3, .copies .marked, .unplaced b", problems)
	b.eval("window.before = true")
	b.call("Page.reload", nil)
	b.await("!window.before && filter.value === 'service'")
	b.lists("h3, .copies .marked, .unplaced b", problems)
}

func updateKeepsPlace(t *testing.T, b *browser) {
	site := serve(t, large())
	b.open(site.url)
	b.filter("zone=a")
	b.eval("window.mine = document.querySelector('[data-key=m-040] summary'); mine.focus()")
	b.press("Enter")
	b.await("mine.parentNode.open && (window.wasAt = mine.getBoundingClientRect().top, scrollY > 0)")

	// The new notice pushes everything down, unless the browser can hold on to what is in view.
	next := large()
	next.Subject = "Grow again"
	pause(&next, "a freeze")
	site.set(next)
	b.shows("Grow again")
	b.await("Math.abs(mine.getBoundingClientRect().top - wasAt) < 2 && document.title.startsWith('Paused')")

	last := large()
	unsettle(&last, "m-040", "app@400.service", record.Failed, exited)
	site.set(last)
	b.lists(".machine:first-child h3", "m-040")
	b.await("document.activeElement === mine && mine.parentNode.open && filter.value === 'zone=a' && scrollY > 0")
}

func lostConnection(t *testing.T, b *browser) {
	site := serve(t, healthy())
	b.open(site.url)
	b.await("performance.getEntriesByType('resource').some(r => r.responseStatus === 304)")
	b.lists("#connection", "")
	site.down.Store(true)
	b.shows("Connection lost; trying again. This is the cluster as it was at")
	b.shows("postgres.service")
	site.down.Store(false)
	b.lists("#connection", "")
}

func thousandMachines(t *testing.T, b *browser) {
	s := large()
	unsettle(&s, "m-999", "app@9999.service", record.Failed, exited)
	b.open(serve(t, s).url)
	b.shows("9,999 running")
	b.lists(".machine:first-child h3", "m-999")
	b.lists("button", "Show more (940 left)")
	b.eval("document.querySelector('button').focus()")
	b.press("Enter")
	b.await("document.querySelectorAll('.machine').length === 120 && document.activeElement.textContent === 'Show more (880 left)'")
	b.filter("app@7654.")
	b.lists("h2, h3, .copies .marked", "Machines 1 of 1,000 m-765 app@7654.service")
}

func layouts(t *testing.T, b *browser) {
	long := troubled()
	long.Subject = strings.Repeat("x", 300)
	add(&long, strings.Repeat("m", 63), "web", 1, strings.Repeat("u", 200)+".service")
	for name, status := range map[string]view.Status{"healthy": healthy(), "rolling": rolling(), "troubled": troubled(), "long": long, "large": large()} {
		b.open(serve(t, status).url)
		for width, height := range map[int]int{360: 1500, 1100: 840} {
			b.resize(width, height)
			b.await("innerWidth === %d && document.documentElement.scrollWidth <= innerWidth", width)
			if *screenshots != "" {
				b.photograph(filepath.Join(*screenshots, fmt.Sprint(name, "-", width)))
			}
		}
	}
}

func (b *browser) photograph(path string) {
	for _, scheme := range []string{"dark", "light"} {
		b.call("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}})
		check(b.t, os.WriteFile(path+"-"+scheme+".png", b.call("Page.captureScreenshot", nil).Data, 0o644))
	}
}

func tokenPrompt(t *testing.T, b *browser) {
	site := serveWith(t, healthy(), token)
	b.password = token
	b.call("Fetch.enable", object{"handleAuthRequests": true})
	defer b.call("Fetch.disable", nil)
	b.open(strings.Replace(site.url, "127.0.0.1", "status.example.com", 1))
	b.password = "asked for only once"
	site.set(rolling())
	b.shows("Rolling out")
}
