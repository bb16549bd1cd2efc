// Some of Tabler's :has() rules end in a selector that fits nearly any element. While they stand, a browser styles
// a whole editor anew whenever a picker draws an option. They belong to layouts that the console does not use.
{
  const unused = /^\.steps:|folded|navbar-position/;
  const prune = (parent) => {
    const rules = [...parent.cssRules];
    for (let at = rules.length - 1; at >= 0; at--) {
      const selector = rules[at].selectorText;
      if (rules[at] instanceof CSSMediaRule) prune(rules[at]);
      else if (selector?.includes(":has(") && unused.test(selector)) parent.deleteRule(at);
    }
  };
  prune(document.querySelector('link[href$="tabler.min.css"]').sheet);
}
