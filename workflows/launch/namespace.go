package launch

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tallyline/tallyline/workflows"
)

// ErrRefused marks an answer that waiting will not change: someone has to act.
var ErrRefused = errors.New("refused by Temporal")

// Namespace is our part of a Temporal cluster. Each of its methods tries once.
type Namespace struct {
	Client client.Client
	Name   string
}

// Reach reports whether Temporal answers. gRPC's health check will not do: Temporal Cloud refuses it to an API key.
func (n Namespace) Reach(ctx context.Context) error {
	_, err := n.Client.WorkflowService().GetSystemInfo(ctx, &workflowservice.GetSystemInfoRequest{})
	return n.Explain(err)
}

// Create registers the namespace unless it exists.
func (n Namespace) Create(ctx context.Context, retention time.Duration) error {
	if err := n.describe(ctx); code(err) != codes.NotFound {
		return n.Explain(err)
	}
	_, err := n.Client.WorkflowService().RegisterNamespace(ctx,
		&workflowservice.RegisterNamespaceRequest{Namespace: n.Name, WorkflowExecutionRetentionPeriod: durationpb.New(retention)})
	switch {
	case code(err) == codes.AlreadyExists:
		return nil
	case notAllowed(err):
		return fmt.Errorf("%w: cannot create namespace %s: %w", ErrRefused, n.Name, err)
	}
	return err
}

// EnsureSearchAttributes asks for our attributes to be added unless a query can use them already.
// Temporal takes a moment to notice them, so success is reported by a later call.
func (n Namespace) EnsureSearchAttributes(ctx context.Context) error {
	if err := n.describe(ctx); code(err) == codes.NotFound {
		return fmt.Errorf("%w: there is no namespace %s. Check --temporal-namespace, or run `tallyline migrate --create-namespace`", ErrRefused, n.Name)
	} else if err != nil {
		return n.Explain(err)
	}
	conditions := []string{"WorkflowId = 'none'"}
	wanted := map[string]enums.IndexedValueType{}
	for _, key := range workflows.SearchKeys {
		conditions = append(conditions, key.GetName()+" = 'none'")
		wanted[key.GetName()] = key.GetValueType()
	}
	_, unusable := n.Client.WorkflowService().CountWorkflowExecutions(ctx,
		&workflowservice.CountWorkflowExecutionsRequest{Namespace: n.Name, Query: strings.Join(conditions, " AND ")})
	if code(unusable) != codes.InvalidArgument {
		return n.Explain(unusable)
	}
	_, err := n.Client.OperatorService().AddSearchAttributes(ctx, &operatorservice.AddSearchAttributesRequest{Namespace: n.Name, SearchAttributes: wanted})
	switch {
	case notAllowed(err):
		return fmt.Errorf("%w: cannot add search attributes to namespace %s (%w).\n%s", ErrRefused, n.Name, err, n.howToAddAttributes())
	case err != nil:
		return fmt.Errorf("add search attributes to namespace %s: %w", n.Name, err)
	}
	return fmt.Errorf("search attributes were added, and are not usable yet: %w", unusable)
}

func (n Namespace) howToAddAttributes() string {
	cloud, own := "tcld namespace search-attributes add --namespace "+n.Name, "temporal operator search-attribute create --namespace "+n.Name
	for _, key := range workflows.SearchKeys {
		cloud += fmt.Sprintf(" --search-attribute %s=%s", key.GetName(), key.GetValueType())
		own += fmt.Sprintf(" --name %s --type %s", key.GetName(), key.GetValueType())
	}
	return "Temporal Cloud adds them only through its own tools. There, run:\n  " + cloud + "\nOn another cluster, have its administrator run:\n  " + own
}

// describe reads Temporal's store, so unlike other calls it sees a namespace as soon as that is made.
func (n Namespace) describe(ctx context.Context) error {
	_, err := n.Client.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: n.Name})
	return err
}

// Explain marks err as ErrRefused if our credentials are at fault.
func (n Namespace) Explain(err error) error {
	if denied(err) {
		return fmt.Errorf("%w: the API key or client certificate gives no access to namespace %s: %w", ErrRefused, n.Name, err)
	}
	return err
}

func denied(err error) bool {
	return code(err) == codes.Unauthenticated || code(err) == codes.PermissionDenied
}

// notAllowed reports whether a change was refused for who asked, for where it was asked, or for a limit.
func notAllowed(err error) bool {
	return denied(err) || code(err) == codes.Unimplemented || code(err) == codes.InvalidArgument
}

func code(err error) codes.Code {
	return serviceerror.ToStatus(err).Code()
}
