package agent

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/jsprof/jsprof/internal/agent/backend"
	"github.com/jsprof/jsprof/internal/agent/spool"
)

// sender empties the spool into the back end, one request at a time.
type sender struct {
	client  *backend.Client
	spool   *spool.Spool
	metrics *metrics
	log     *logger
	// The wait after a failure doubles from the first of these to the second.
	minBackoff, maxBackoff time.Duration
}

// run sends until finishing is closed and the spool is empty or the back end fails, or until ctx is done.
func (s *sender) run(ctx context.Context, finishing <-chan struct{}) {
	var backoff time.Duration
	for last := false; ctx.Err() == nil; {
		request := s.spool.Take()
		if request == nil {
			if last {
				return
			}
			select {
			case <-s.spool.Added():
			case <-finishing:
				last = true
			}
			continue
		}
		result := s.try(ctx, request)
		if result.Verdict == backend.Accepted && backoff > 0 {
			s.log.printf("%s answers again", s.client)
		}
		if result.Verdict == backend.Accepted || result.Verdict == backend.Refused {
			backoff = 0
			continue
		}
		if last {
			return
		}
		// Chance keeps a fleet from returning all at once.
		backoff = min(max(2*backoff, s.minBackoff), s.maxBackoff)
		select {
		case <-time.After(cmp.Or(result.Wait, backoff/2) + rand.N(backoff/2)):
		case <-finishing:
			if last = true; result.Wait > 0 {
				return
			}
		}
	}
}

func (s *sender) try(ctx context.Context, request *spool.Request) backend.Result {
	result := s.client.Send(ctx, request.Body, request.Tries+1)
	switch result.Verdict {
	case backend.Accepted:
		s.spool.Done(request)
		s.metrics.deliver(request.Samples)
		if s.metrics.rejectedProfiles.Add(result.Rejected); result.Rejected > 0 || result.Message != "" {
			s.log.rarely("%s rejected %d profiles of a request: %s", s.client, result.Rejected, result.Message)
		}
	case backend.Refused:
		s.spool.Done(request)
		s.metrics.drop(dropRefused, request.Samples)
		s.log.rarely("%s refused a request, so %d samples are dropped: %s", s.client, request.Samples, result.Message)
	default:
		// An outage does not use up the tries of the request that happened to be first.
		if result.Verdict == backend.RetryLast {
			request.Tries++
		}
		// No answer tells a request that can never be accepted from a server that is down or busy.
		const patience = 3
		request.Failures++
		request.Yields = request.Failures >= patience
		if request.Failures == patience && result.Throttled {
			s.client.Suspect(request.Body)
		}
		s.spool.Keep(request, result.Verdict == backend.Retry && !request.Yields)
		s.metrics.retries.Add(1)
		s.log.rarely("cannot send to %s, and will try again: %s", s.client, result.Message)
	}
	return result
}
