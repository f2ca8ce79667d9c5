package route

// followRate moves every sampled process to the rate that Options.Rates has asked
// for, if any. All that was learnt about them is kept.
func (p *pipeline) followRate(failed func(pid int, err error)) {
	select {
	case p.opts.Rate = <-p.opts.Rates:
	default:
		return
	}
	p.resolver.NextRound()
	p.sampler.Drain(p.resolver, false)
	p.sampler.SetPeriod(p.opts.period())
	for _, pid := range p.resolver.Processes() {
		if err := p.sampler.Attach(pid); err != nil {
			p.resolver.Forget(pid)
			failed(pid, explain(pid, err))
		}
	}
}
