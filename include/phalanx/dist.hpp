// Groups of ranks and their checked collectives.
#pragma once
