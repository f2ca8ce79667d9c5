package agent

import (
	"fmt"

	"github.com/jsprof/jsprof/internal/agent/history"
	"github.com/jsprof/jsprof/profile"
)

type historySink struct {
	*agent
	store *history.Store
}

func (a *agent) openHistory() (destination, error) {
	store, err := history.Open(a.Dir, history.Limits{Bytes: a.MaxBytes, Age: a.MaxAge})
	if err != nil {
		return nil, fmt.Errorf("cannot keep a history: %w", err)
	}
	a.log.printf("keeping up to %v of history in %s", a.MaxAge, a.Dir)
	return &historySink{a, store}, nil
}

func (h *historySink) save(p *profile.Profile) (restart bool) {
	restart, err := h.store.Save(p)
	if samples := int64(p.Samples.Len()); err != nil {
		h.metrics.drop(dropWriteFailed, samples)
		h.log.rarely("cannot write the history, so samples are dropped: %v", err)
	} else if samples > 0 {
		h.metrics.deliver(samples)
	}
	return restart
}

func (h *historySink) close() {
	if err := h.store.Close(); err != nil {
		h.log.printf("cannot finish the history: %v", err)
	}
}
