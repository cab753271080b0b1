package main

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit"
)

//go:embed samples
var samples embed.FS

// A plannedFile is a file that has been read and planned. It is what -json prints.
type plannedFile struct {
	File string
	clusterkit.Plan
	ensure func(context.Context, clusterkit.ApplyOptions) (*clusterkit.Operation, error)
}

// run reports whether any file differed from what it describes.
func run(ctx context.Context, o options, paths []string, out io.Writer) (drift bool, err error) {
	clouds := newClouds(o)
	defer clouds.close()
	if o.export != "" {
		if len(paths) > 0 {
			return false, errors.New("-export takes no files; it prints to standard output")
		}
		return false, clouds.exportTo(ctx, out)
	}

	files, err := planAll(ctx, clouds, paths)
	if err != nil {
		return false, err
	}
	for _, f := range files {
		if o.json {
			err = json.NewEncoder(out).Encode(f)
		} else {
			_, err = fmt.Fprintf(out, "%s: %s\n\n", f.File, f.Plan)
		}
		if err != nil {
			return false, err
		}
	}
	drift = slices.ContainsFunc(files, func(f plannedFile) bool { return !f.Empty() })
	if o.planOnly {
		return drift, nil
	}
	return drift, ensureAll(ctx, o.ApplyOptions, files, out)
}

// planAll plans every file before any is ensured, so that a bad one stops them all.
func planAll(ctx context.Context, clouds *clouds, paths []string) (files []plannedFile, err error) {
	open := func(path string) (fs.File, error) { return os.Open(path) } //nolint:gosec // The user names the files.
	if len(paths) == 0 {
		if clouds.live {
			return nil, errors.New("-live needs files: the samples' IDs are made up")
		}
		open = samples.Open
		if paths, err = fs.Glob(samples, "samples/*"); err != nil {
			return nil, err
		}
	}
	for _, path := range paths {
		if strings.HasPrefix(path, "-") {
			return nil, fmt.Errorf("%s: flags must come before the files", path)
		}
	}
	for _, path := range paths {
		file, err := open(path)
		if err != nil {
			return nil, err
		}
		planned, err := clouds.plan(ctx, path, file)
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		planned.File = path
		files = append(files, planned)
	}
	return files, nil
}

func ensureAll(ctx context.Context, o clusterkit.ApplyOptions, files []plannedFile, out io.Writer) error {
	var refusals []error
	for _, f := range files {
		if err := f.Check(o); err != nil {
			refusals = append(refusals, fmt.Errorf("%s: %s", f.File, optionsAsFlags(err.Error())))
		}
	}
	if len(refusals) > 0 {
		return fmt.Errorf("%w\nnothing was changed", errors.Join(refusals...))
	}
	// A file with an empty plan is ensured too, since its nodes may not be ready yet.
	for _, f := range files {
		op, err := f.ensure(ctx, o)
		if err == nil {
			err = follow(ctx, op, f.Plan, out)
		}
		if err != nil && ctx.Err() != nil {
			return fmt.Errorf("%s: interrupted; the service finishes what it has begun, and the same command goes on from there", f.File)
		} else if err != nil {
			return fmt.Errorf("%s: %w", f.File, err)
		}
		if _, err := fmt.Fprintf(out, "%s: %s is in line\n", f.File, op.Status().ResourceID); err != nil {
			return err
		}
	}
	return nil
}

// optionsAsFlags puts our flags in place of the library's names for them.
func optionsAsFlags(text string) string {
	return strings.NewReplacer(
		"ApplyOptions.AllowShrink", "-allow-shrink",
		"ApplyOptions.AllowDisruption", "-allow-disruption",
		"ApplyOptions.AllowReplacement", "-allow-replacement",
		"Rollout.MaxSurge", "-max-surge",
		"Rollout.MaxUnavailable", "-max-unavailable",
		"Rollout.Outdated", "-replace-outdated",
	).Replace(text)
}
