/** Assertions on what a topic received, for any test framework. */
@NullMarked
package io.pocketmq.testing;

import org.jspecify.annotations.NullMarked;
