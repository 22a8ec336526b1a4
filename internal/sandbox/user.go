package sandbox

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MaxUsers is how many users a cluster hands out: the API server reads its
// token file only once.
const MaxUsers = 2000

// User is a static token user. It has no rights until it is granted some.
type User struct {
	Name, Token string
}

// NewUser returns a user that no earlier call returned.
func (c *Cluster) NewUser() (User, error) {
	number := int(c.users.Add(1))
	if number > MaxUsers {
		return User{}, fmt.Errorf("the sandbox's %d users are all taken", MaxUsers)
	}
	return c.user(number), nil
}

func (c *Cluster) user(number int) User {
	name := fmt.Sprintf("user-%d", number)
	return User{Name: name, Token: name + "-" + c.userSecret}
}

func (c *Cluster) tokenFile() string {
	var file strings.Builder
	fmt.Fprintf(&file, "%s,admin,admin,system:masters\n", c.Token)
	for number := 1; number <= MaxUsers; number++ {
		user := c.user(number)
		fmt.Fprintf(&file, "%s,%s,%[2]s\n", user.Token, user.Name)
	}
	return file.String()
}

// Grant gives a user rules in an existing namespace, or everywhere when
// namespace is empty, and waits until the authorizer has seen them.
func (c *Cluster) Grant(ctx context.Context, user User, namespace string, rules ...rbacv1.PolicyRule) error {
	kind, path := "ClusterRole", "/apis/rbac.authorization.k8s.io/v1/clusterrole"
	if namespace != "" {
		kind, path = "Role", "/apis/rbac.authorization.k8s.io/v1/namespaces/"+namespace+"/role"
	}
	// A right that only this role gives shows when the role has taken effect.
	name := user.Name + "-" + strings.ToLower(rand.Text())
	marker := rbacv1.PolicyRule{Verbs: []string{"get"}, APIGroups: []string{"sandbox.tazuna.dev"}, Resources: []string{name}}
	meta := metav1.ObjectMeta{Name: name}
	role := rbacv1.Role{ObjectMeta: meta, Rules: append([]rbacv1.PolicyRule{marker}, rules...)}
	if err := c.post(ctx, path+"s", role, nil); err != nil {
		return err
	}
	binding := rbacv1.RoleBinding{
		ObjectMeta: meta,
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user.Name}},
		RoleRef:    rbacv1.RoleRef{Kind: kind, Name: name},
	}
	if err := c.post(ctx, path+"bindings", binding, nil); err != nil {
		return err
	}
	review := authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user.Name,
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: namespace, Verb: "get", Group: marker.APIGroups[0], Resource: name,
		},
	}}
	return c.await(ctx, "the rights of "+user.Name, func(ctx context.Context) error {
		var answer authorizationv1.SubjectAccessReview
		if err := c.post(ctx, "/apis/authorization.k8s.io/v1/subjectaccessreviews", review, &answer); err != nil {
			return err
		}
		if !answer.Status.Allowed {
			return errNotYet
		}
		return nil
	})
}
