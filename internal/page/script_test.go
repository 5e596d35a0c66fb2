package page

import (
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

// site serves the page of a cluster that the test can change.
type site struct {
	*cluster
	url  string
	down atomic.Bool
	// age, if it is set, has the site say that its last answer has been standing in for so many seconds.
	age atomic.Pointer[string]
}

func serve(t *testing.T, status view.Status) *site { return serveWith(t, newCluster(status), "") }

func serveWith(t *testing.T, c *cluster, token string) *site {
	s := &site{cluster: c}
	handler := Handler(c, token)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.down.Load() {
			panic(http.ErrAbortHandler)
		}
		if age := s.age.Load(); age != nil {
			w.Header().Set(ageHeader, *age)
			w.WriteHeader(http.StatusNotModified)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL + "/"
	return s
}

func TestInBrowser(t *testing.T) {
	shared := startBrowser(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *browser)
	}{
		{"markup stays text", markupStaysText}, {"filters", filters}, {"an update keeps the reader's place", updateKeepsPlace},
		{"lost connection", lostConnection}, {"1,000 machines", thousandMachines}, {"layouts", layouts}, {"token", tokenPrompt},
		{"token in the address", tokenInAddress}, {"a bruised cluster", bruisedCluster}, {"an old picture", oldPicture},
		{"drains and stops", drainsAndStops}, {"history and events", historyAndEvents}, {"one unit", oneUnit}, {"logs", logsNeedAToken},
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
	c := newCluster(s)
	c.history[0].Subject, c.history[0].Author = markup("old subject"), markup("author")
	c.history[0].Edits = []record.Edit{{Kind: record.UnitAdded, Name: markup("edit")}}
	c.events[0].Command = markup("command")
	c.why.Units[0].Cause = saying(markup("why"))
	b.open(serveWith(t, c, "").url)
	b.eval("document.querySelectorAll('details').forEach(d => d.open = true)")
	for _, place := range []string{"subject", "fetch", "unplaced", "pause", "metadata", "problem", "reason"} {
		b.shows(markup(place))
	}
	b.shows(note)
	b.await("[...document.querySelectorAll('code')].every(c => c.textContent !== 'resume')")
	for address, places := range map[string][]string{"view=history": {"old subject", "author", "edit"}, "view=events": {"command"}, "unit=app@.service": {"why", "reason"}} {
		b.eval(fmt.Sprintf("location.hash = %q", address))
		for _, place := range places {
			b.shows(markup(place))
		}
	}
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
	long.Subject = strings.Repeat("x", 1000)
	add(&long, strings.Repeat("m", 63), "web", 1, strings.Repeat("u", 200)+".service")
	wordy := newCluster(long)
	wordy.history[0].Subject, wordy.events[0].Command = long.Subject, long.Subject
	longURL, bruisedURL := serveWith(t, wordy, "").url, serve(t, bruised()).url
	for _, page := range []struct{ name, url, mark string }{
		{"healthy", serve(t, healthy()).url, ".machines"}, {"rolling", serve(t, rolling()).url, ".machines"},
		{"troubled", serve(t, troubled()).url, ".machines"}, {"large", serve(t, large()).url, ".machines"},
		{"long", longURL, ".machines"}, {"long-history", longURL + "#view=history", ".deployments"}, {"long-events", longURL + "#view=events", ".events"},
		{"bruised", bruisedURL, ".machines"}, {"unit", bruisedURL + "#unit=app@.service", ".placed"},
	} {
		b.open(page.url)
		b.await("!!document.querySelector(%q)", page.mark)
		for _, size := range []struct{ width, height int }{{360, 1500}, {1100, 840}} {
			b.resize(size.width, size.height)
			b.await("innerWidth === %d && document.documentElement.scrollWidth <= innerWidth", size.width)
			b.await("verdict.offsetHeight < 220 && [...document.querySelectorAll('.deployments > li')].every(li => li.offsetHeight < 220)")
			if *screenshots != "" {
				b.photograph(filepath.Join(*screenshots, fmt.Sprint(page.name, "-", size.width)))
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
	site := serveWith(t, newCluster(healthy()), token)
	b.password = token
	b.call("Fetch.enable", object{"handleAuthRequests": true})
	defer b.call("Fetch.disable", nil)
	b.open(strings.Replace(site.url, "127.0.0.1", "status.example.com", 1))
	b.password = "asked for only once"
	site.set(rolling())
	b.shows("Rolling out")
}

func tokenInAddress(t *testing.T, b *browser) {
	site := serveWith(t, newCluster(healthy()), "sesame")
	b.call("Page.navigate", object{"url": strings.Replace(site.url, "//", "//name:sesame@", 1)})
	b.await("location.host === %q && !!document.querySelector('h1.marked')", strings.Trim(strings.TrimPrefix(site.url, "http:"), "/"))
	b.filter("postgres")
	b.await("location.hash === '#filter=postgres'")
	site.set(rolling())
	b.shows("Rolling out")
}

func bruisedCluster(t *testing.T, b *browser) {
	b.open(serve(t, bruised()).url)
	b.lists(".fallbacks li", "app@.service runs 1b93920, because 389ce38 failed")
	b.shows("latest accepted 5d20e8a Mend a typo")
	b.shows("it runs 1b93920, because 389ce38 failed")
	b.shows("3 rolled back")
	b.lists(".notices > li:nth-child(2)", "work-9 is lost")
	b.lists(".had li", "had db.service, moving to m-2 had scheduler.service, now on web-1 had train@1.service, now on no machine")
	b.lists("h2, .unplaced li > div > *", "Unplaced 25 train@.service 25 instances Machines 72")
	b.lists(".machine:nth-child(-n+5) h3", "work-9 web-1 m-1 m-2 m-3")

	b.filter("app@.service")
	b.lists("h3, .copies .marked", "web-1 app@1.service app@2.service app@10.service")
	b.filter("scheduler")
	b.lists("h3, .copies .marked", "work-9 web-1 scheduler.service")
	b.filter("scheduler=yes m-7")
	b.lists("h3", "m-7 m-70")
	b.filter("train@17")
	b.lists("h3, .unplaced b", "train@.service")
}

func (b *browser) setHidden(hidden bool) {
	b.eval(fmt.Sprintf("Object.defineProperty(document, 'hidden', {value: %t, configurable: true}); document.dispatchEvent(new Event('visibilitychange'))", hidden))
}

func oldPicture(t *testing.T, b *browser) {
	const old = "Updating. This is the cluster as it was at"
	site := serve(t, healthy())
	b.open(site.url)
	b.setHidden(true)
	b.shows(old)
	site.set(rolling())
	b.setHidden(false)
	b.lists("#connection, h1", " Rolling out")

	site.age.Store(new("8"))
	b.shows(old)
}

func drainsAndStops(t *testing.T, b *browser) {
	b.open(serve(t, maintained()).url)
	b.lists("h1", "Some units are stopped")
	b.lists(".details li", "work-2 is drained by ann@db-1 until stewardd undrain postgres.service is stopped by ann@db-1 until 2027-01-04 12:00:00 UTC")
	b.filter("drained")
	b.lists("h3, .tag", "work-2 drained")
	b.filter("stopped")
	b.lists("h3, .copies li", "db-1 postgres.service stoppedann@db-1 has stopped it until 2027-01-04 12:00:00 UTC")
}
