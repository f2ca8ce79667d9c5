package profile

import (
	"errors"
	"fmt"
)

// Validate checks that every id is in range, that stacks have no cycle and that
// the sample columns are equally long. Code that reads a valid profile needs no
// checks of its own.
func (p *Profile) Validate() error {
	if min(len(p.Sources), len(p.Mappings), len(p.Functions), len(p.Frames), len(p.Stacks), len(p.Threads), len(p.AttrSets)) == 0 {
		return errors.New("a table lacks its zero row")
	}
	for i, f := range p.Functions {
		if !inRange(f.Source, p.Sources) || !inRange(f.Mapping, p.Mappings) {
			return fmt.Errorf("function %d names a source or binary that does not exist", i)
		}
	}
	for i, f := range p.Frames {
		if !inRange(f.Function, p.Functions) {
			return fmt.Errorf("frame %d names function %d, which does not exist", i, f.Function)
		}
		if f.Tier > TierOptimized || int(f.Category) >= len(categoryNames) {
			return fmt.Errorf("frame %d has an unknown tier or category", i)
		}
	}
	for i, s := range p.Stacks {
		if !inRange(s.Frame, p.Frames) {
			return fmt.Errorf("stack %d names frame %d, which does not exist", i, s.Frame)
		}
		if s.Parent != 0 && int(s.Parent) >= i {
			return fmt.Errorf("stack %d has parent %d, which does not precede it", i, s.Parent)
		}
	}
	for i, m := range p.Markers {
		if !inRange(m.Thread, p.Threads) || !inRange(m.Stack, p.Stacks) {
			return fmt.Errorf("marker %d names a thread or stack that does not exist", i)
		}
	}
	return p.validateSamples()
}

func (p *Profile) validateSamples() error {
	s := &p.Samples
	if len(p.Meta.ValueTypes) == 0 || len(s.Values) != len(p.Meta.ValueTypes) {
		return fmt.Errorf("%d value types for %d columns of values", len(p.Meta.ValueTypes), len(s.Values))
	}
	lengths := []int{len(s.Thread), len(s.Stack), len(s.Attrs)}
	for _, column := range s.Values {
		lengths = append(lengths, len(column))
	}
	for _, n := range lengths {
		if n != s.Len() {
			return errors.New("sample columns differ in length")
		}
	}
	threads, attrs, threadRows, stackRows, attrRows := s.Thread[:len(s.Stack)], s.Attrs[:len(s.Stack)], p.Threads, p.Stacks, p.AttrSets
	for i, stack := range s.Stack {
		if !inRange(threads[i], threadRows) || !inRange(stack, stackRows) || !inRange(attrs[i], attrRows) {
			return fmt.Errorf("sample %d names a thread, stack or attribute set that does not exist", i)
		}
	}
	return nil
}

func inRange[ID ~uint32, R any](id ID, table []R) bool { return uint64(id) < uint64(len(table)) }
