/** Wires the parts of one store together, on any disk and any runner. */
@NullMarked
package io.pocketmq.internal.engine;

import org.jspecify.annotations.NullMarked;
