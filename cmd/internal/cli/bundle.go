package cli

import (
	"fmt"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"example.com/kubectl-addons/cmd/internal/bundle"
	"example.com/kubectl-addons/internal/mirror"
	"example.com/kubectl-addons/vendorer"
)

func (a *app) bundleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bundle VERB",
		Short: "Carry a workspace and its images to an air-gapped cluster",
		Long: `Create a bundle where the registries can be reached, carry the file across, and
push its images to a registry that the cluster can reach.`,
		Example: `  kubectl addons bundle create addons.tar
  kubectl addons bundle push addons.tar registry.example.com/addons`,
		RunE: unknownVerb,
	}
	cmd.AddCommand(a.bundleCreateCommand(), a.bundlePushCommand())
	return cmd
}

func (a *app) bundleCreateCommand() *cobra.Command {
	var out format
	var mirrors []string
	var withoutSignatures bool
	cmd := &cobra.Command{
		Use:   "create FILE",
		Short: "Write the workspace and its images to one file",
		Long: `Write the vendored workspace, and every platform of every image in its lock, as
one OCI layout archive, with the images' signatures and other referrers. An
interrupted run leaves FILE.partial, from which the same command resumes.
Registries are read with Docker's credentials.

A bundle holds one environment, and no file, value or image of the others.`,
		Example: `  kubectl addons bundle create addons.tar

  # Read Docker Hub's images from a cache
  kubectl addons bundle create addons.tar --mirror docker.io=cache.example.com`,
		Args: takes(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			rules, err := mirror.Parse(a.connect(vendorer.Options{Mirrors: mirrors}).Mirrors)
			if err != nil {
				return err
			}
			w, err := a.workspaceOfOneEnvironment()
			if err != nil {
				return err
			}
			progress := newByteProgress(a.ErrOut, "fetching")
			created, err := bundle.Create(cmd.Context(), w, args[0], bundle.CreateOptions{Mirrors: rules, WithoutSignatures: withoutSignatures, Progress: progress.show})
			progress.end()
			if err != nil {
				return err
			}
			for _, warning := range created.Warnings {
				a.warn(oneLine(warning))
			}
			return out.print(a.Out, created, func() error {
				if created.ResumedBytes > 0 {
					fmt.Fprintf(a.ErrOut, "resumed: %s were already there\n", byteSize(created.ResumedBytes))
				}
				content := fmt.Sprintf("addons %d, images %d", len(w.Set.Addons), len(created.Images))
				if created.Attachments > 0 {
					content += fmt.Sprintf(", signatures and referrers %d", created.Attachments)
				}
				if created.Environment != "" {
					content = "environment " + created.Environment + ", " + content
				}
				_, err := fmt.Fprintf(a.Out, "wrote %s (%s): %s\n", created.File, byteSize(created.Bytes), content)
				return err
			})
		},
	}
	cmd.Flags().StringArrayVar(&mirrors, "mirror", nil, "Read images from another registry, as `FROM=TO`. Repeatable; adds to "+mirrorVariable+". The bundle keeps the original names.")
	cmd.Flags().BoolVar(&withoutSignatures, "without-signatures", false, "Leave out the images' signatures, attestations and other referrers.")
	a.addEnvironmentFlag(cmd, "the only one")
	addFormatFlag(cmd, &out)
	return cmd
}

func (a *app) bundlePushCommand() *cobra.Command {
	var out format
	var plainHTTP bool
	cmd := &cobra.Command{
		Use:   "push FILE REGISTRY/PREFIX",
		Short: "Copy a bundle's images to a registry",
		Long: `Check a bundle, copy its images to REGISTRY/PREFIX/HOST/NAME with their digests,
tags and signatures, and print the command that installs from there. Layers
that the registry has are not sent again, so the same command resumes.`,
		Example: `  kubectl addons bundle push addons.tar registry.example.com/addons`,
		Args:    takes(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			fmt.Fprintln(a.ErrOut, "checking", args[0])
			b, err := bundle.Open(args[0])
			if err != nil {
				return err
			}
			defer b.Close()
			if err := a.checkBundleEnvironment(args[0], b); err != nil {
				return err
			}
			progress := newByteProgress(a.ErrOut, "pushing")
			pushed, err := b.Push(cmd.Context(), args[1], bundle.PushOptions{PlainHTTP: plainHTTP, Progress: progress.show})
			progress.end()
			if err != nil {
				return err
			}
			return a.printPushed(args[0], pushed, out)
		},
	}
	cmd.Flags().BoolVar(&plainHTTP, "plain-http", false, "Allow a registry without TLS, and send its login unencrypted. One on loopback needs no flag.")
	a.addEnvironmentFlag(cmd, "the bundle's, and another is refused")
	addFormatFlag(cmd, &out)
	return cmd
}

// checkBundleEnvironment holds a bundle to -e.
func (a *app) checkBundleEnvironment(file string, b *bundle.Bundle) error {
	switch has := b.Workspace().Environment; {
	case a.environment == "" || a.environment == has:
		return nil
	case has == "":
		return fmt.Errorf("%s was made of a set without environments: leave out -e, or make a bundle with `kubectl addons bundle create -e %s`", file, shellescape.Quote(a.environment))
	default:
		return fmt.Errorf("%s holds only the environment %s: make another with `kubectl addons bundle create -e %s`", file, has, shellescape.Quote(a.environment))
	}
}

func (a *app) printPushed(file string, pushed *bundle.Pushed, out format) error {
	for _, warning := range pushed.Warnings {
		a.warn(warning)
	}
	install := "kubectl addons install --bundle " + shellescape.Quote(file)
	if pushed.Environment != "" {
		install += " -e " + pushed.Environment
	}
	for _, rule := range pushed.Mirrors {
		install += " --mirror " + shellescape.Quote(rule)
	}
	result := struct {
		*bundle.Pushed
		Install string `json:"install"`
	}{pushed, install}
	return out.print(a.Out, result, func() error {
		for _, image := range pushed.Images {
			fmt.Fprintln(a.Out, "pushed", printers.EscapeTerminal(image.String()))
		}
		if pushed.Attachments > 0 {
			fmt.Fprintf(a.Out, "pushed their signatures and referrers: %d\n", pushed.Attachments)
		}
		_, err := fmt.Fprintf(a.Out, "\nInstall with:\n  %s\n", install)
		return err
	})
}
