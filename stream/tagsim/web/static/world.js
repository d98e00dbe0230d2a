// The clusters, with their places, groups and colours.

import { use, useLive } from "./answers.js";
import { shortTag } from "./format.js";

// From this many times its usual rate, a cluster, story or tag is rising.
export const RISING = 1.5;
// Only the steepest few are marked on the map.
const MAX_MARKED = 6;

let last = null;

/** The same object until one of its answers changes. */
export function useWorld() {
  const clusters = useLive("clusters").value;
  // Places and groups change only with the model, or with the set of clusters.
  const ids = clusters?.map(({ cluster }) => cluster).sort();
  const version = `${useLive("status").value?.model} ${ids}`;
  const [map, tree] = ["map", "tree"].map((path) => clusters && use(path, {}, version).value);
  const parts = [clusters, map, tree];
  if (!last || parts.some((part, place) => part !== last.parts[place])) {
    last = Object.assign(new World(...parts), { parts, version });
  }
  return last;
}

class World {
  constructor(clusters = [], map = { places: [] }, tree = []) {
    const places = new Map(map.places.map((place) => [place.cluster, place]));
    const rising = clusters.filter(({ trend }) => trend >= RISING);
    const steepest = rising.sort((a, b) => b.trend - a.trend).slice(0, MAX_MARKED);
    const headings = new Set();
    this.map = map;
    this.clusters = clusters.map((cluster) => ({
      ...cluster,
      title: titleOf(cluster),
      names: namesOf(cluster, headings),
      place: places.get(cluster.cluster),
      hot: steepest.includes(cluster),
    }));
    this.byId = new Map(this.clusters.map((cluster) => [cluster.cluster, cluster]));
    this.groups = tree
      .map(({ label, clusters }) => new Group(label, this.among(clusters)))
      .filter(({ clusters }) => clusters.length)
      .sort((a, b) => b.size - a.size);
    // Hues go round the map, so that neighbouring groups look related and still differ.
    for (const [rank, group] of this.groups.toSorted((a, b) => a.angle - b.angle).entries()) {
      group.hue = Math.round(255 + (360 * rank) / this.groups.length) % 360;
      for (const cluster of group.clusters) Object.assign(cluster, { group, hue: group.hue });
    }
  }

  /** The live clusters that some of these records name, largest first. */
  among(records) {
    const ids = new Set(records.map(({ cluster }) => cluster));
    return this.clusters.filter(({ cluster }) => ids.has(cluster));
  }

  holding(tag) {
    return this.clusters.filter(({ tags }) => tags.some((each) => each.tag === tag));
  }
}

class Group {
  constructor(label, clusters) {
    const sum = (value) => clusters.reduce((total, cluster) => total + value(cluster), 0);
    const [x, y] = ["x", "y"].map((axis) => sum(({ place }) => (place?.[axis] ?? 0.5) - 0.5));
    this.title = clusters.length === 1 ? clusters[0].title : label;
    Object.assign(this, { clusters, size: sum(({ size }) => size), angle: Math.atan2(y, x) });
  }
}

export const titleOf = ({ name, label, cluster }) => name || label || `Cluster ${cluster}`;

/** What the map writes on a disc. The first is, if possible, no larger cluster's first. */
function namesOf(cluster, headings) {
  const names = cluster.name ? [cluster.name] : titleOf(cluster).split(", ").map(shortTag);
  const others = cluster.name ? [] : cluster.tags.map(({ tag }) => shortTag(tag));
  const heading = [...names, ...others].find((name) => !headings.has(name)) ?? names[0];
  headings.add(heading);
  return [...new Set([heading, ...names])];
}
