// Command terraform-provider-tazuna is the provider that Terraform starts. With
// arguments, it checks configurations and prints their schemas.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"github.com/tazuna/terraform-provider-tazuna/internal/ballast"
	"github.com/tazuna/terraform-provider-tazuna/internal/command"
	_ "github.com/tazuna/terraform-provider-tazuna/internal/handshake" // It works while the libraries initialise.
	"github.com/tazuna/terraform-provider-tazuna/internal/provider"
)

// A release build sets these at link time.
var (
	version = "dev"
	address = "registry.terraform.io/tazuna/tazuna"
)

func main() {
	status := run()
	runtime.KeepAlive(ballast.Bytes)
	os.Exit(status)
}

func run() int {
	// Helm prints conflicting values here, and they may be secrets.
	log.SetOutput(io.Discard)
	if len(os.Args) > 1 || os.Getenv("TF_PLUGIN_MAGIC_COOKIE") == "" {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
		defer stop()
		return command.Run(ctx, os.Args[1:], os.Stdout, os.Stderr, version)
	}
	// Below this level the framework logs the path of each value that it visits, and the keys of sensitive_vars_wo may be secret.
	if os.Getenv("TF_LOG_SDK_FRAMEWORK") == "" {
		_ = os.Setenv("TF_LOG_SDK_FRAMEWORK", "INFO") // It fails only on an invalid name.
	}
	if err := tf6server.Serve(address, func() tfprotov6.ProviderServer { return provider.NewServer(version) }); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}
