/** Time and threads, behind an interface so that real threads or a test can drive the same background steps. */
@NullMarked
package io.pocketmq.internal.run;

import org.jspecify.annotations.NullMarked;
