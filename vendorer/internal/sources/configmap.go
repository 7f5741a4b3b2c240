package sources

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/yamlfile"
	"example.com/kubectl-addons/vendorer/internal/tree"
)

// The layout of cluster-api-operator.
const (
	versionLabel         = "provider.cluster.x-k8s.io/version"
	compressedAnnotation = "provider.cluster.x-k8s.io/compressed"
	componentsKey        = "components"
)

// configMapQuery is a namespace and a label selector.
type configMapQuery struct{ namespace, selector string }

// String is the source's URL in the lock.
func (q configMapQuery) String() string { return q.namespace + "?" + q.selector }

func (s *session) configMapQuery() (configMapQuery, error) {
	source := s.addon.Source.ConfigMap
	if source == nil {
		return configMapQuery{}, errors.New("the source is no longer a configMap")
	}
	namespace := cmp.Or(source.Namespace, s.addon.Namespace)
	selector, err := metav1.LabelSelectorAsSelector(&source.Selector)
	switch {
	case err != nil:
		return configMapQuery{}, fmt.Errorf("source.configMap.selector: %w", err)
	case selector.Empty():
		return configMapQuery{}, errors.New("source.configMap.selector needs matchLabels or matchExpressions")
	case namespace == "":
		return configMapQuery{}, errors.New("source.configMap needs a namespace, where the addon has none")
	}
	return configMapQuery{namespace, selector.String()}, nil
}

func (s *session) configMapReleases() releases {
	query, _ := s.configMapQuery() // list reports the error
	return releases{home: query.String(), needsList: true, defaultsToNewest: true, list: func() ([]string, error) {
		byVersion, err := s.listConfigMaps()
		return slices.Sorted(maps.Keys(byVersion)), err
	}}
}

// listConfigMaps returns the chosen ConfigMaps by version: their version label, or else their name.
func (s *session) listConfigMaps() (map[string]corev1.ConfigMap, error) {
	query, err := s.configMapQuery()
	if err != nil {
		return nil, err
	}
	return s.configMaps.Get(query.String(), func() (map[string]corev1.ConfigMap, error) {
		items, err := s.askCluster(query)
		if err != nil {
			return nil, fmt.Errorf("reading ConfigMaps in namespace %s: %w", query.namespace, err)
		}
		if len(items) == 0 {
			return nil, fmt.Errorf("no ConfigMap in namespace %s matches %s", query.namespace, query.selector)
		}
		byVersion := map[string]corev1.ConfigMap{}
		for _, item := range items {
			version := cmp.Or(item.Labels[versionLabel], item.Name)
			if other, taken := byVersion[version]; taken {
				return nil, fmt.Errorf("ConfigMaps %s and %s in namespace %s both hold version %s; narrow the selector", other.Name, item.Name, query.namespace, version)
			}
			byVersion[version] = item
		}
		return byVersion, nil
	})
}

func (s *session) askCluster(query configMapQuery) ([]corev1.ConfigMap, error) {
	if s.options.RESTConfig == nil {
		return nil, errors.New("no cluster is configured")
	}
	config, err := s.options.RESTConfig()
	if err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.Timeout = cmp.Or(config.Timeout, s.options.Timeout, time.Minute)
	client, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	list, err := client.ConfigMaps(query.namespace).List(s.ctx, metav1.ListOptions{LabelSelector: query.selector})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

func (s *session) components() ([]*unstructured.Unstructured, error) {
	query, err := s.configMapQuery()
	if err != nil {
		return nil, err
	}
	data, err := s.content(kindConfigMap, query.String(), s.version, func() ([]byte, error) { return s.readComponents(s.version) })
	if err != nil {
		return nil, err
	}
	return object.Parse("components of "+s.version, data, yamlfile.RefuseDuplicates)
}

func (s *session) readComponents(version string) ([]byte, error) {
	byVersion, err := s.listConfigMaps()
	if err != nil {
		return nil, err
	}
	item, ok := byVersion[version]
	if !ok {
		return nil, noVersion("the choice of ConfigMaps", version, slices.Collect(maps.Keys(byVersion)))
	}
	if item.Annotations[compressedAnnotation] != "true" {
		if item.Data[componentsKey] == "" {
			return nil, fmt.Errorf("ConfigMap %s/%s has no data.%s; a compressed one needs the annotation %s: \"true\"", item.Namespace, item.Name, componentsKey, compressedAnnotation)
		}
		return []byte(item.Data[componentsKey]), nil
	}
	data, err := tree.Gunzip(item.BinaryData[componentsKey])
	if err != nil {
		return nil, fmt.Errorf("ConfigMap %s/%s is marked as compressed, so binaryData.%s must be gzip: %w", item.Namespace, item.Name, componentsKey, err)
	}
	return data, nil
}
