package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/share"
	"github.com/jsprof/jsprof/internal/sourcemap"
	"github.com/jsprof/jsprof/internal/view/report"
	"github.com/jsprof/jsprof/profile"
)

// input holds the flags of every command that reads profiles.
type input struct {
	filter analysis.Filter
	// mapFolders hold source maps that the user supplies.
	mapFolders []string
	// totalsSuffice is set by a command that looks at times only to filter by them.
	totalsSuffice bool
	// shared is set for output that is meant to be shown to others.
	shared bool
}

var values = []string{"cpu", "wall", "alloc", "await", "calls"}

// addFrameFlags gives a command --frames and --own.
func addFrameFlags(command *cobra.Command, frames *analysis.Frames, own *analysis.Own) {
	command.Flags().Var(frames, "frames", "own charges everything to your code that called it; js charges native frames to JavaScript; all shows every frame")
	addOwnFlag(command, own)
	command.RegisterFlagCompletionFunc("frames", cobra.FixedCompletions([]string{"own", "js", "all"}, cobra.ShellCompDirectiveNoFileComp)) //nolint:errcheck // the flag exists
}

func addOwnFlag(command *cobra.Command, own *analysis.Own) {
	command.Flags().StringSliceVar((*[]string)(own), "own", nil, "count this `package` (@acme/*) or path (vendor/) as your own code too; may be repeated")
}

// addInputFlags gives a command the filters.
func addInputFlags(command *cobra.Command) *input {
	in := &input{}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&in.filter.Threads, "thread", nil, "keep the threads with this `name`, TID or PID/TID, or \"main\"; may be repeated")
	flags.Var(&in.filter.From, "from", "start at this duration since the start (2.5s), before the end (-5m) or clock time (14:03:07)")
	flags.Var(&in.filter.To, "to", "end at this duration or clock time")
	flags.StringVar(&in.filter.Focus, "focus", "", "keep the stacks that hold this `function`: a name, or a regular expression for name or file")
	flags.StringVar(&in.filter.Ignore, "ignore", "", "drop the stacks that hold this `function`")
	flags.StringVar(&in.filter.Title, "title", "", "keep the profile with this `title`, as given to console.profile")
	flags.Var(&in.filter.Labels, "label", "keep the samples with this label; may be repeated")
	flags.StringVar(&in.filter.Value, "value", "", "weigh by this `value`: "+strings.Join(values, ", ")+", or another that the profile has")
	command.RegisterFlagCompletionFunc("value", cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)) //nolint:errcheck // the flag exists
	addFrameFlags(command, &in.filter.Frames, &in.filter.Own)
	flags.BoolVar(&in.filter.MergeRealms, "merge-realms", false, "add up a function's runs in all vm contexts, as text and Markdown do unless this is =false")
	flags.StringArrayVar(&in.mapFolders, "source-maps", nil, "take source maps from this `folder` and those below it; may be repeated")
	command.MarkFlagDirname("source-maps") //nolint:errcheck // the flag exists
	return in
}

// needFiles is a cobra.PositionalArgs for FILE....
func needFiles(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("name a profile, a folder of them, or - for standard input")
	}
	return nil
}

// load reads, merges and filters the profiles that the arguments name.
func (in *input) load(args ...string) (*profile.Profile, error) {
	p, err := in.read(args...)
	if err != nil {
		return nil, err
	}
	return in.apply(p)
}

// read is load without the filters.
func (in *input) read(args ...string) (*profile.Profile, error) {
	maps, err := sourcemap.OpenFolders(in.mapFolders...)
	if err != nil {
		return nil, err
	}
	profiles, err := in.readEach(maps, args...)
	if err != nil {
		return nil, err
	}
	p, err := profile.Merge(profiles...)
	if err == nil {
		sourcemap.Apply(p, maps)
	}
	return p, err
}

func (in *input) apply(p *profile.Profile) (*profile.Profile, error) {
	if !in.shared {
		return in.filter.Apply(p)
	}
	// Charging to own code copies names, so it comes after they are hidden.
	filter := in.filter
	if filter.Frames == analysis.OwnFrames {
		filter.Frames = analysis.JSFrames
	}
	p, err := filter.Apply(p)
	if err != nil {
		return nil, err
	}
	if p = share.Quotable(p); in.filter.Frames == analysis.OwnFrames {
		p = filter.FoldOwn(p)
	}
	return p, nil
}

func (in *input) readEach(maps *sourcemap.Folders, args ...string) ([]*profile.Profile, error) {
	paths, err := inputPaths(args)
	if err != nil {
		return nil, err
	}
	paths, whole := in.narrowHistory(paths)
	profiles, failures := make([]*profile.Profile, len(paths)), make([]error, len(paths))
	opts := format.ReadOptions{
		Totals: in.totalsSuffice && in.filter.From == (analysis.Instant{}) && in.filter.To == (analysis.Instant{}), PackedTexts: true,
	}
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range paths {
		readers.Go(func() error {
			profiles[i], failures[i] = format.ReadFileWith(path, opts)
			if failures[i] == nil {
				sourcemap.Reconcile(profiles[i], maps, sourcemap.Modified(path))
			}
			// The agent may have deleted its oldest file since the folder was listed.
			if errors.Is(failures[i], fs.ErrNotExist) && !slices.Contains(args, path) && len(paths) > 1 {
				failures[i] = nil
			}
			return failures[i]
		})
	}
	if readers.Wait() != nil {
		return nil, failures[slices.IndexFunc(failures, func(err error) bool { return err != nil })]
	}
	profiles = slices.DeleteFunc(profiles, func(p *profile.Profile) bool { return p == nil })
	if whole != nil && len(profiles) > 0 {
		// It holds no samples, and keeps --from and --to counting from the history's start.
		meta := profiles[0].Meta
		meta.Start, meta.Duration = whole.Start, whole.Duration
		profiles = append(profiles, profile.NewBuilder(meta).Profile)
	}
	// What a large file was parsed into is garbage by now, and its tables can use that memory.
	if slices.ContainsFunc(profiles, func(p *profile.Profile) bool { return len(p.Stacks) > 100_000 }) {
		runtime.GC()
	}
	return profiles, nil
}

// inputPaths replaces each folder by the profiles in it.
func inputPaths(args []string) ([]string, error) {
	var paths []string
	for _, arg := range args {
		if arg == "-" && slices.Contains(paths, "-") {
			return nil, usageError("standard input can be read only once")
		}
		if info, err := os.Stat(arg); arg == "-" || err != nil || !info.IsDir() {
			paths = append(paths, arg)
			continue
		}
		found, err := profilesIn(arg)
		if err != nil {
			return nil, err
		}
		paths = append(paths, found...)
	}
	return paths, nil
}

// folderExtensions say which files of a folder are profiles. Only the first that occurs
// counts, since an export beside its recording would double every weight.
var folderExtensions = []string{".jsprof", ".cpuprofile", ".pprof", ".pb", "-v8.log", ".folded", ".collapsed"}

func profilesIn(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	for _, extension := range folderExtensions {
		var paths []string
		for _, entry := range entries {
			name := strings.TrimSuffix(strings.TrimSuffix(entry.Name(), ".gz"), ".zst")
			if strings.HasSuffix(name, extension) && !strings.HasPrefix(name, ".") && !entry.IsDir() {
				paths = append(paths, filepath.Join(folder, entry.Name()))
			}
		}
		if paths != nil {
			return paths, nil
		}
	}
	return nil, fmt.Errorf("%s is a folder with no file that ends in %s; name the files to read", folder, strings.Join(folderExtensions, ", "))
}

// readFor sets what follows from the language of the output.
func (in *input) readFor(out *output) {
	in.shared = out.markdown && !out.withSources
	// Jest runs each test file in a realm of its own, which would split every row.
	if !out.command.Flags().Changed("merge-realms") {
		in.filter.MergeRealms = !out.json
	}
}

// output holds the flags of every command that prints a table.
type output struct {
	command        *cobra.Command
	json, markdown bool
	withSources    bool
	top            uint
}

func addOutputFlags(command *cobra.Command, top uint) *output {
	out := addTableFlags(command, top)
	command.Flags().BoolVar(&out.withSources, "with-sources", false, "show in Markdown the names and patterns that were made at run time")
	return out
}

func addTableFlags(command *cobra.Command, top uint) *output {
	out := &output{command: command}
	flags := command.Flags()
	flags.UintVar(&out.top, "top", top, "show the first `N` rows, or all for 0; JSON has all unless this is given")
	flags.BoolVar(&out.json, "json", false, "print JSON")
	flags.BoolVar(&out.markdown, "markdown", false, "print Markdown")
	command.MarkFlagsMutuallyExclusive("json", "markdown")
	return out
}

func (o *output) style() report.Style {
	language := report.Text
	if o.json {
		language = report.JSON
	} else if o.markdown {
		language = report.Markdown
	}
	return report.StyleFor(os.Stdout, language)
}

func (o *output) rows() int {
	if o.json && !o.command.Flags().Changed("top") {
		return 0
	}
	return int(min(o.top, 1<<30))
}
